package userdata

import (
	"bytes"
	"cmp"
	"errors"
	"mime"
	"regexp"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// cloudInitTypes matches the media types that cloud-init handles.
var cloudInitTypes = regexp.MustCompile(
	`^(text/(plain|cloud-.*|jinja2|part-handler|upstart-job|x-(shellscript.*|include.*|not-multipart))` +
		`|application/.*(gzip|gunzip|compress).*)$`)

// mimeStub prefers an include. Where that cannot work, it replaces the message's scripts.
func mimeStub(request StubRequest) ([]byte, error) {
	message, err := openMIME(request.Payload)
	if err != nil {
		return nil, err
	}
	stub, includeErr := includeStub(request)
	if includeErr == nil && !message.hasForeignPart {
		return stub, nil
	}
	if len(message.scripts) > 0 {
		return replaceScripts(message, request)
	}
	if includeErr != nil {
		return nil, includeErr
	}
	return nil, errors.New("it has a part for another reader than cloud-init")
}

// mimeSplitter cuts a message at its scripts.
type mimeSplitter struct {
	envelope
	// between holds the text around the scripts: between[i] comes before script i, and the last item ends the message.
	between [][]byte
	parts   int
	// err, once set, ends the reading.
	err error
}

func openMIME(data []byte) (*envelope, error) {
	splitter := &mimeSplitter{between: make([][]byte, 1)}
	splitter.readEntity(data, 0)
	if splitter.err != nil {
		return nil, splitter.err
	}
	splitter.withScripts = splitter.join
	return &splitter.envelope, nil
}

func (s *mimeSplitter) join(scripts [][]byte) ([]byte, error) {
	if s.inlineSize > MaxStubSize {
		return nil, errStubTooLarge
	}
	var message []byte
	for i, script := range scripts {
		message = append(message, s.between[i]...)
		message = append(message, script...)
	}
	return append(message, s.between[len(scripts)]...), nil
}

// keep records text that stays as it is when the scripts are replaced.
func (s *mimeSplitter) keep(text []byte) {
	s.inlineSize += len(text)
	if s.inlineSize > MaxStubSize {
		return // There will be no stub to put it in.
	}
	last := len(s.between) - 1
	s.between[last] = append(s.between[last], text...)
}

// readEntity reads a message or one of its parts.
func (s *mimeSplitter) readEntity(entity []byte, depth int) {
	header, body := splitHeader(entity)
	contentType := cmp.Or(header.get("content-type"), "text/plain")
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	mediaType = strings.TrimSpace(mediaType)

	if strings.HasPrefix(mediaType, "multipart/") {
		if strings.Count(contentType, ";") > maxMIMEParameters {
			s.err = errdefs.TooLarge.Errorf("a Content-Type has more than %d parameters", maxMIMEParameters)
			return
		}
		_, params, _ := mime.ParseMediaType(contentType) // A broken type has no boundary.
		if params["boundary"] == "" || depth >= maxMIMEDepth {
			s.keep(entity)
			return
		}
		s.keep(entity[:len(entity)-len(body)])
		s.readMultipart(body, []byte("--"+params["boundary"]), depth)
		return
	}

	if !s.hasForeignPart {
		s.hasForeignPart = !cloudInitTypes.MatchString(mediaType)
	}
	if mediaType == "text/plain" {
		mediaType = scriptMediaType // cloud-init goes by the first line of such a part.
	}
	content := decodeBody(header.get("content-transfer-encoding"), body)
	if !isRunnableScript(mediaType, content) {
		s.keep(entity)
		return
	}
	// The script that takes this one's place will not be encoded.
	for field := range header.fields() {
		if !fieldHasName(field, "content-transfer-encoding") {
			s.keep(field)
		}
	}
	s.keep([]byte("\n"))
	s.scripts = append(s.scripts, asCloudInitWritesIt(content))
	s.between = append(s.between, nil)
}

func (s *mimeSplitter) readMultipart(body, boundary []byte, depth int) {
	// body[start:end] is the text since the last boundary. Before the first boundary, that is not a part.
	start, end := 0, 0
	readSection := func() {
		section := body[start:end]
		if start == 0 {
			s.keep(section)
			return
		}
		s.parts++
		if s.parts > maxParts {
			s.err = errTooManyParts
			return
		}
		// The line end before a boundary does not belong to the part.
		part := bytes.TrimSuffix(section, []byte("\n"))
		part = bytes.TrimSuffix(part, []byte("\r"))
		s.readEntity(part, depth+1)
		s.keep(section[len(part):])
	}
	for line := range bytes.Lines(body) {
		if s.err != nil {
			return
		}
		suffix, startsWithBoundary := bytes.CutPrefix(bytes.TrimRight(line, " \t\r\n"), boundary)
		if startsWithBoundary && string(suffix) == "--" {
			readSection()
			s.keep(body[end:])
			return
		}
		if startsWithBoundary && len(suffix) == 0 {
			readSection()
			s.keep(line)
			start = end + len(line)
		}
		end += len(line)
	}
	readSection()
}
