package userdata

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"mime/quotedprintable"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/spelling"
)

var (
	// boundaryParameter is as lenient as Python. mime.ParseMediaType refuses the common `boundary=//`.
	boundaryParameter = regexp.MustCompile(`(?i);\s*boundary\s*=\s*(?:"([^"]*)"|([^;]*))`)
	gzipType          = regexp.MustCompile(
		`^application/(gzip(ped|-compressed)?|x-(compress(ed)?|gunzip|gzip(-compressed)?))$`)
	// windowsFileName matches the names by which Cloudbase-Init runs a script that has no header.
	windowsFileName = regexp.MustCompile(`(?i)name\s*=.*\.(ps1|cmd|exe)("|;|\s|$)`)
	errMIMETooDeep  = fmt.Errorf("its parts are nested more than %d deep", maxMIMEDepth)
)

func checkMIME(at place, message []byte) {
	// Reading a header copies its values.
	at = at.holding(int64(len(message)))
	if at.hasEnded() {
		return
	}
	if !bytes.Contains(message, []byte("\n")) {
		message = bytes.ReplaceAll(message, []byte("\r"), []byte("\n"))
	}
	at.checkEntity(message, 0)
}

// checkEntity checks a message or one of its parts. Its place begins with its header.
func (at place) checkEntity(entity []byte, depth int) {
	header, body := splitHeader(entity)
	inBody := at.from(lineAt(entity, len(entity)-len(body)))
	contentType := header.get("content-type")
	mediaType := bareMediaType(contentType)
	if strings.Count(mediaType, "/") != 1 {
		mediaType = plainType
	}
	switch {
	case strings.HasPrefix(mediaType, "multipart/"):
		inBody.checkMultipart(contentType, body, depth)
	case spelling.Nearest(mediaType, []string{"multipart/mixed"}, 2) != "":
		at.refuse(noLine, "the Content-Type is mistyped, so cloud-init would find no part: use `multipart/mixed`")
	case mediaType == shellType && windowsFileName.MatchString(header.get("content-disposition")+";"+contentType):
		// It is for Cloudbase-Init.
	default:
		inBody.checkBody(mediaType, strings.ToLower(header.get("content-transfer-encoding")), body)
	}
}

func (at place) checkMultipart(contentType string, body []byte, depth int) {
	if depth >= maxMIMEDepth {
		at.skip(errMIMETooDeep)
		return
	}
	if strings.Count(contentType, ";") > maxMIMEParameters {
		at.skip(fmt.Errorf("its Content-Type has more than %d parameters", maxMIMEParameters))
		return
	}
	match := boundaryParameter.FindStringSubmatch(contentType)
	if match == nil {
		// `boundary*` is the rare spelling of RFC 2231, which only cloud-init can read.
		if !strings.Contains(strings.ToLower(contentType), "boundary*") {
			at.refuse(noLine, "the multipart Content-Type has no boundary, so cloud-init would find no part")
		}
		return
	}
	boundary := []byte("--" + strings.TrimRight(cmp.Or(match[1], match[2]), whiteSpace))

	preamble, rest, isLast := cutAtBoundary(body, boundary)
	if isLast {
		at.refuse(noLine, "no line opens a part with `--` and the boundary that the Content-Type names, "+
			"so cloud-init would find no part")
		return
	}
	at.refuseStrayPart(preamble, 1, "before the first boundary")
	line := lineAt(body, len(body)-len(rest))
	for number := 1; !isLast; number++ {
		inPart := at.inPart(number, line)
		if !inPart.admitPart() {
			return
		}
		remaining := rest
		var part []byte
		part, rest, isLast = cutAtBoundary(remaining, boundary)
		inPart.checkEntity(part, depth+1)
		at.warnOfSwallowedPart(part, line, boundary)
		line += lineAt(remaining, len(remaining)-len(rest)) - 1
	}
	at.refuseStrayPart(rest, line, "after the closing boundary")
}

// cutAtBoundary cuts text at its first boundary line. isLast says that it is the closing one, or that there is none.
func cutAtBoundary(text, boundary []byte) (before, after []byte, isLast bool) {
	offset := 0
	for line := range bytes.Lines(text) {
		if isBoundary, isClosing := readBoundary(line, boundary); isBoundary {
			return text[:offset], text[offset+len(line):], isClosing
		}
		offset += len(line)
	}
	return text, nil, true
}

// refuseStrayPart looks for a part in text that is outside of all parts, and begins on the given line.
func (at place) refuseStrayPart(text []byte, line int, where string) {
	followsDashes := false
	for content := range bytes.Lines(text) {
		if followsDashes && fieldHasName(content, "content-type") {
			at.refuse(line, "cloud-init would ignore this part, because it stands %s", where)
			return
		}
		followsDashes = bytes.HasPrefix(bytes.TrimLeft(content, " \t"), []byte("-"))
		line++
	}
}

// warnOfSwallowedPart looks for a mistyped boundary in a part that begins on the given line.
// It only warns, because a script may write a message of its own.
func (at place) warnOfSwallowedPart(part []byte, line int, boundary []byte) {
	header, _ := splitHeader(part)
	if len(boundary) > 2*maxWordSize || hasMultipartHeader(header) {
		return
	}
	const maxMistakes = 2
	var previous []byte
	for content := range bytes.Lines(part) {
		content = bytes.TrimSpace(content)
		if fieldHasName(content, "content-type") && bytes.HasPrefix(previous, []byte("-")) &&
			spelling.Nearest(string(previous), []string{string(boundary)}, maxMistakes) != "" {
			at.warn(line-1, "this boundary is mistyped or indented, so what follows stays in the part above")
			return
		}
		previous = content
		line++
	}
}

// checkBody decodes a part, and finds its type as cloud-init does.
func (at place) checkBody(mediaType, encoding string, body []byte) {
	isTypedByHeader := mediaType == plainType || mediaType == "text/x-not-multipart" || mediaType == shellType
	isPacked := gzipType.MatchString(mediaType)
	isForCloudInit := isTypedByHeader || isPacked || slices.Contains(handledTypes, mediaType)

	inContent, content, err := at.decodeTransfer(encoding, body)
	if err != nil && isForCloudInit {
		at.refuse(noLine, "the content is not %s, which its Content-Transfer-Encoding names", encoding)
	}
	if err != nil || at.hasEnded() {
		return
	}
	if isPacked {
		var ok bool
		inContent, content, ok = inContent.unpack(content)
		if !ok {
			return
		}
		mediaType = plainType
	} else if isForCloudInit && !IsASCII(body) {
		offset := slices.IndexFunc(body, func(c byte) bool { return c >= utf8.RuneSelf })
		at.warn(lineAt(body, offset), "cloud-init corrupts text that is not ASCII in a MIME part: encode the part in base64")
	}
	if isTypedByHeader || isPacked {
		mediaType = cmp.Or(typeByHeader(content), mediaType)
	}
	inContent.checkPart(mediaType, content)
}

// decodeTransfer undoes a transfer encoding, and forgives what Python does.
func (at place) decodeTransfer(encoding string, body []byte) (place, []byte, error) {
	if encoding != "base64" && encoding != "quoted-printable" {
		return at, body, nil
	}
	at = at.from(noLine).holding(2 * int64(len(body)))
	if at.hasEnded() {
		return at, nil, nil
	}
	if encoding == "quoted-printable" {
		content, err := io.ReadAll(quotedprintable.NewReader(bytes.NewReader(body)))
		if err != nil {
			return at, nil, nil //nolint:nilerr // Python reads on, so there is no telling what cloud-init gets.
		}
		return at, content, nil
	}
	digits, _, _ := bytes.Cut(body, []byte("="))
	digits = slices.DeleteFunc(bytes.Clone(digits), func(c byte) bool { return !isBase64Character[c] })
	content, err := base64.RawStdEncoding.AppendDecode(nil, digits)
	if err != nil {
		return at, nil, err
	}
	at, content = at.fillEncodedPlaceholders(content)
	return at, content, nil
}
