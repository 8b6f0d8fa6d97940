package blob

import (
	"crypto/sha256"
	"io"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/storage/internal/delta"
)

// Content is a blob's bytes. It may hold them as a base and a delta, so that it can be sent without
// being put together first. It never changes. The zero value is empty.
type Content struct {
	// body is the content itself if base is nil, and else a delta against base.
	body, base []byte
	size       int
}

// ContentOf returns data as Content. Data must not change afterwards.
func ContentOf(data []byte) Content { return Content{body: data, size: len(data)} }

// Len returns the number of bytes.
func (c Content) Len() int { return c.size }

// Footprint returns the bytes of memory that c keeps.
func (c Content) Footprint() int { return cap(c.body) + cap(c.base) }

// Bytes returns the content in one piece, which the caller must not change.
func (c Content) Bytes() []byte {
	if c.base == nil {
		return c.body
	}
	data, _ := delta.Apply(c.base, c.body, c.size) // The store hands out only a delta that fits.
	return data
}

// WriteTo implements io.WriterTo.
func (c Content) WriteTo(w io.Writer) (int64, error) {
	if c.base == nil {
		written, err := w.Write(c.body)
		return int64(written), err
	}
	written, err := delta.Write(w, c.base, c.body, c.size)
	return int64(written), err
}

// hasDigest is also false for a delta that does not fit its base.
func (c Content) hasDigest(d digest.Digest) bool {
	hash := sha256.New()
	_, err := c.WriteTo(hash)
	return err == nil && digest.FromBytes(hash.Sum(nil)) == d
}
