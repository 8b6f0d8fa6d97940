package userdata

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/placeholder"
)

var errBatchUnpacksTooLarge = fmt.Errorf("the payloads of this write unpack to more than %d MiB", maxBatchUnpacked>>20)

func checkGzip(at place, packed []byte) {
	at, content, ok := at.unpack(packed)
	if !ok {
		return
	}
	if isGzip(content) {
		at.refuse(noLine, "the content is gzip again, and cloud-init unpacks only once")
		return
	}
	at.checkPayload(content)
}

// unpack returns the content of gzip, and its place. If it cannot, it has recorded why.
func (at place) unpack(packed []byte) (inner place, content []byte, ok bool) {
	if at.checker.unpacked.Load() > maxBatchUnpacked {
		at.skip(errBatchUnpacksTooLarge)
		return at, nil, false
	}
	// The first pass finds the size, so that the memory can be reserved before it is taken.
	size, err := unpackTo(io.Discard, packed, limits.Payload-at.unpacked)
	at.unpacked += size
	at.checker.unpacked.Add(size)
	if errors.Is(err, errPayloadUnpacksTooLarge) {
		at.skip(err)
		return at, nil, false
	}
	if err != nil {
		at.refuse(noLine, "the gzip is damaged or cut short")
		return at, nil, false
	}
	inner = at.holding(size)
	if inner.hasEnded() {
		return at, nil, false
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, _ = unpackTo(buffer, packed, size) // It has succeeded on the same bytes.

	inner.inGzip = true
	inner.firstLine = 0
	inner, content = inner.fillEncodedPlaceholders(buffer.Bytes())
	return inner, content, !inner.hasEnded()
}

// unpackTo reads gzip as Python does, which allows zeros after each member.
func unpackTo(output io.Writer, packed []byte, limit int64) (size int64, err error) {
	var reader gzip.Reader
	for {
		input := bytes.NewReader(packed)
		if err := reader.Reset(input); err != nil {
			return size, err
		}
		reader.Multistream(false)
		written, err := io.Copy(output, io.LimitReader(&reader, limit-size+1))
		size += written
		if size > limit {
			return size, errPayloadUnpacksTooLarge
		}
		packed = bytes.TrimLeft(packed[len(packed)-input.Len():], "\x00")
		if err != nil || len(packed) == 0 {
			return size, err
		}
	}
}

// fillEncodedPlaceholders is fillPlaceholders for a text that was decoded. A machine would find those
// unreplaced. That gets one warning, in place of the syntax errors that they would cause.
func (at place) fillEncodedPlaceholders(text []byte) (place, []byte) {
	for _, spelling := range placeholder.Find(text) {
		line := lineAt(text, bytes.Index(text, []byte(spelling)))
		at.warn(line, "nothing replaces the placeholder %s inside gzip or base64", spelling)
	}
	return at.fillPlaceholders(text)
}
