package userdata

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/bootstore/bootstore/internal/limits"
)

// Gzip is a compressed payload, which cloud-init unpacks.
const Gzip Format = "gzip"

var gzipFormat = &definition{
	name:       Gzip,
	detect:     isGzip,
	verbatim:   true,
	check:      checkGzip,
	stub:       gzipStub,
	stubParses: true,
}

var (
	errPastUnpackLimit        = errors.New("it unpacks to too much")
	errPayloadUnpacksTooLarge = fmt.Errorf("it unpacks to more than %d MiB", limits.Payload>>20)
)

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b, 8}) }

func withoutGzip(payload []byte) ([]byte, error) {
	if !isGzip(payload) {
		return payload, nil
	}
	content, err := gunzip(payload, limits.Payload)
	if errors.Is(err, errPastUnpackLimit) {
		return nil, errPayloadUnpacksTooLarge
	}
	return content, err
}

// gunzip fails with errPastUnpackLimit if the content has more than limit bytes.
func gunzip(packed []byte, limit int) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("its gzip is broken: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("its gzip is broken: %w", err)
	}
	if len(data) > limit {
		return nil, errPastUnpackLimit
	}
	return data, nil
}
