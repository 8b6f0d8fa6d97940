package admission

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// firstChunk is read without adding to the lease, since CallCost covers it.
// Each later chunk is at most what it has sent so far.
const firstChunk = 16 << 10

// Receive reads until io.EOF or maxBytes, and adds the bytes to the lease as they come. So a sender
// that stalls holds at most twice what it has sent. MinBytes is what the sender has announced, if anything.
// The result is in pieces: see Join.
func (l *Lease) Receive(
	ctx context.Context, from io.Reader, peer io.Closer, minBytes, maxBytes int64,
) ([][]byte, error) {
	l.BeginTransfer(peer)
	defer l.EndTransfer()
	var chunks [][]byte
	var received int64
	for received < maxBytes {
		size := min(max(received, firstChunk), Chunk, maxBytes-received)
		if received > 0 {
			l.Progress()
			if RequestCost(max(minBytes, received)) > maxSmallLease {
				l.markAsUpload()
			}
			if err := l.Add(ctx, size); err != nil {
				return nil, err
			}
		}
		chunk, err := readChunk(from, size)
		chunks = append(chunks, chunk)
		received += int64(len(chunk))
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return chunks, nil
}

func (l *Lease) markAsUpload() {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.isUpload = true
}

// readChunk is like io.ReadFull, but keeps the reader's own io.EOF and io.ErrUnexpectedEOF apart.
func readChunk(from io.Reader, size int64) ([]byte, error) {
	chunk := make([]byte, size)
	filled := 0
	for filled < len(chunk) {
		n, err := from.Read(chunk[filled:])
		filled += n
		if err != nil {
			return chunk[:filled], err
		}
	}
	return chunk, nil
}

// Join makes one request of the pieces from Receive. It first adds what handling a request of that size takes.
func (l *Lease) Join(ctx context.Context, chunks [][]byte) ([]byte, error) {
	var size int64
	for _, chunk := range chunks {
		size += int64(len(chunk))
	}
	if err := l.Add(ctx, RequestCost(size)-size); err != nil {
		return nil, err
	}
	if len(chunks) == 1 {
		return chunks[0], nil
	}
	return bytes.Join(chunks, nil), nil
}
