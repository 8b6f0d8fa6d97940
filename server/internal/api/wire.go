package api

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/admission"
)

// wireStream is gRPC's transport stream. RecvMsg would buffer a whole message first, under one size limit
// for all RPCs, so the guard reads the stream itself. gRPC does not promise these methods. Should an upgrade
// drop one, every test that makes a call fails.
type wireStream interface {
	// ReadMessageHeader fills any buffer, and lets the peer send that much.
	ReadMessageHeader(buffer []byte) error
	// RecvCompress returns the compression that the caller has named, if any.
	RecvCompress() string
}

// wireReader reads the bytes of a call's requests.
type wireReader struct{ stream wireStream }

func wireReaderOf(ctx context.Context) wireReader {
	return wireReader{stream: grpc.ServerTransportStreamFromContext(ctx).(wireStream)}
}

var errBrokeOff = errdefs.Invalid.Errorf("the request broke off")

// Read reads a part of a message whose size is known, so the stream must not end.
func (r wireReader) Read(buffer []byte) (int, error) {
	err := r.stream.ReadMessageHeader(buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, errBrokeOff
	}
	if err != nil {
		return 0, err
	}
	return len(buffer), nil
}

// nextSize reads the prefix of a message, which is a flag for compression and a size. It returns io.EOF after the last.
func (r wireReader) nextSize() (int64, error) {
	var prefix [5]byte
	if err := r.stream.ReadMessageHeader(prefix[:]); err != nil {
		return 0, err
	}
	// The trace exporter makes gzip known to gRPC, which would then compress replies into memory that no lease holds.
	compression := r.stream.RecvCompress()
	if prefix[0] != 0 || compression != "" && compression != encoding.Identity {
		return 0, errdefs.Invalid.Errorf("a compressed request is not accepted")
	}
	return int64(binary.BigEndian.Uint32(prefix[1:])), nil
}

// expectEnd fails unless the caller has sent its last request.
func (r wireReader) expectEnd() error {
	_, err := r.nextSize()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return err
	}
	return errdefs.Invalid.Errorf("this call takes one request")
}

// minTrackedBuffer is a capacity above which gRPC gives a buffer back to its pool.
const minTrackedBuffer = 2 << 10

// encodedReply is a reply that knows when gRPC has written it. gRPC only queues a reply, for as long as the
// peer does not read. But it gives each buffer back to its pool afterwards, so the reply poses as that pool.
type encodedReply struct {
	mem.BufferPool
	buffers   mem.BufferSlice
	unwritten atomic.Int32
	lease     *admission.Lease
	written   func()
}

// encodeReply encodes a reply. Written is called once gRPC has written or dropped it, unless the connection ends first.
func encodeReply(reply proto.Message, lease *admission.Lease, written func()) (*encodedReply, error) {
	encoded := &encodedReply{lease: lease, written: written}
	size := proto.Size(reply)
	var buffer *[]byte
	if size <= admission.Chunk {
		encoded.BufferPool = mem.DefaultBufferPool()
		buffer = encoded.Get(max(size, minTrackedBuffer))
	} else {
		encoded.BufferPool = mem.NopBufferPool{}
		buffer = encoded.Get(size + minTrackedBuffer)
	}
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend((*buffer)[:0], reply)
	if err != nil {
		return nil, err
	}
	for len(data) > admission.Chunk {
		chunk := data[:admission.Chunk]
		encoded.buffers = append(encoded.buffers, mem.NewBuffer(&chunk, encoded))
		data = data[admission.Chunk:]
	}
	*buffer = data
	encoded.buffers = append(encoded.buffers, mem.NewBuffer(buffer, encoded))
	encoded.unwritten.Store(int32(len(encoded.buffers)))
	return encoded, nil
}

// Put implements mem.BufferPool.
func (r *encodedReply) Put(buffer *[]byte) {
	r.BufferPool.Put(buffer)
	if r.unwritten.Add(-1) > 0 {
		r.lease.Progress()
		return
	}
	r.written()
}

// Codec returns the option that a gRPC server needs to send the guard's replies.
func Codec() grpc.ServerOption {
	return grpc.ForceServerCodecV2(replyCodec{encoding.GetCodecV2(grpcproto.Name)})
}

type replyCodec struct{ encoding.CodecV2 }

func (replyCodec) Marshal(reply any) (mem.BufferSlice, error) {
	return reply.(*encodedReply).buffers, nil
}
