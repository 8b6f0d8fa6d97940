package boot

import (
	"errors"
	"io"
	"net"

	"github.com/bootstore/bootstore/storage"
)

// body is one machine's reply. It goes from the cache to the connection piece by piece, and is never put together.
// fasthttp closes it once it is written, or has failed.
type body struct {
	line    string
	content storage.Content
	// share is nil for content that is too small to be charged to the budget.
	share   *share
	machine net.Conn
}

// Read is never called, since fasthttp prefers WriteTo.
func (*body) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (b *body) WriteTo(w io.Writer) (int64, error) {
	lineSize, err := io.WriteString(w, b.line)
	if err != nil {
		return int64(lineSize), err
	}
	if b.share != nil {
		defer b.share.lease.Progress()
		w = b.share.lease.Writer(w)
	}
	contentSize, err := b.content.WriteTo(w)
	return int64(lineSize) + contentSize, err
}

func (b *body) Close() error {
	b.share.leave(b.machine)
	return nil
}
