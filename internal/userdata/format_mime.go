package userdata

import (
	"github.com/bootstore/bootstore/internal/errdefs"
)

// MIME is a MIME message, usually with several parts.
const MIME Format = "mime"

var mimeFormat = &definition{
	name:     MIME,
	detect:   isMIME,
	hiddenBy: []*preamble{hashComment, markdownFence},
	byteOrderMarkError: errdefs.Invalid.Errorf("the MIME message starts with a byte order mark, " +
		"so cloud-init would ignore it: save it as UTF-8 without one"),
	check:           checkMIME,
	readByCloudInit: true,
	parts:           mimeScripts,
	stub:            mimeStub,
	stubParses:      true,
}

const (
	// mimeVersionWindow is how far cloud-init looks for a MIME-Version header.
	mimeVersionWindow = 4096
	maxMIMEDepth      = 8
	// maxMIMEParameters bounds the parameters of a multipart type.
	maxMIMEParameters = 1000
)

func isMIME(data []byte) bool {
	header, _ := splitHeader(head(data, mimeVersionWindow))
	for field := range header.fields() {
		if fieldHasName(field, "mime-version") {
			return true
		}
	}
	return false
}
