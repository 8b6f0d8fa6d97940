package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bootstore/bootstore/storage/fault"
	"github.com/bootstore/bootstore/storage/limits"
)

const (
	bodyTimeout = 5 * time.Minute
	// maxPreallocation bounds what a Content-Length alone makes the server set aside.
	maxPreallocation = 1 << 20
)

// body is a request's body, read whole. The codec takes its bytes without a copy.
type body struct {
	io.ReadCloser
	data []byte
}

func bufferBody(w http.ResponseWriter, r *http.Request) error {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return fault.Invalid.Errorf("a body with a Content-Encoding is not accepted: send the bytes as they should be stored")
	}
	limit, unit := int64(limits.Message), "request"
	if segments := strings.Split(r.URL.Path, "/"); len(segments) > 4 && segments[4] == "blobs" || len(segments) == 7 && segments[6] == "userdata" {
		limit, unit = limits.Payload, "payload"
	}
	tooLarge := func() error {
		return fault.TooLarge.Errorf("the body is past the limit of %d MiB a %s", limit>>20, unit)
	}
	if r.ContentLength > limit {
		return tooLarge()
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // fails only if the connection is gone, as the read then does
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxPreallocation)+bytes.MinRead))
	_, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge()
	} else if err != nil {
		return fault.Invalid.Errorf("the body broke off: %w", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	r.Body = body{io.NopCloser(buffer), buffer.Bytes()}
	return nil
}
