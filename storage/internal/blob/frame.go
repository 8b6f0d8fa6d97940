package blob

import (
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/bootstore/bootstore/internal/limits"
)

// A frame is one of these bytes, then a blob's content or its delta.
const (
	framePlain byte = iota
	frameZstd
)

// minCompressible is the length below which zstd's header costs more than compression saves.
const minCompressible = 128

// The options are constant and valid, so the constructors cannot fail.
var (
	// An encoder's tables take more than a megabyte, which a pool gives back once writes have ended.
	zstdEncoders = sync.Pool{New: func() any {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return encoder
	}}
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(limits.Payload), zstd.WithDecoderLowmem(true))
		return decoder
	})
)

func packFrame(body []byte) []byte {
	if len(body) >= minCompressible {
		encoder := zstdEncoders.Get().(*zstd.Encoder)
		defer zstdEncoders.Put(encoder)
		if frame := encoder.EncodeAll(body, []byte{frameZstd}); len(frame) <= len(body) {
			return frame
		}
	}
	return slices.Concat([]byte{framePlain}, body)
}

func unpackFrame(frame []byte) ([]byte, error) {
	switch {
	case len(frame) > 0 && frame[0] == framePlain:
		return frame[1:], nil
	case len(frame) > 0 && frame[0] == frameZstd:
		return zstdDecoder().DecodeAll(frame[1:], nil)
	default:
		return nil, errors.New("unknown frame type")
	}
}
