package userdata

import "errors"

const (
	// maxSmallSize is the size, once unpacked, up to which the worst parse takes about 10 MB.
	maxSmallSize = 64 << 10
	// These say how many payloads of each size are parsed at once.
	maxSmallParses = 4
	maxLargeParses = 1
)

// parseQueue bounds how many payloads are parsed at once. Small ones never wait for large ones.
type parseQueue struct{ small, large chan struct{} }

// Machines have a queue of their own, so that no caller of the API can hold up a boot.
var (
	apiQueue  = newParseQueue()
	bootQueue = newParseQueue()
)

func newParseQueue() parseQueue {
	return parseQueue{small: make(chan struct{}, maxSmallParses), large: make(chan struct{}, maxLargeParses)}
}

// enter waits until the payload may be parsed. The caller must not enter again before it has left.
func (q parseQueue) enter(payload []byte) (leave func()) {
	if len(payload) <= maxSmallSize {
		q.small <- struct{}{}
		if !unpacksToLarge(payload) {
			return func() { <-q.small }
		}
		<-q.small
	}
	q.large <- struct{}{}
	return func() { <-q.large }
}

func unpacksToLarge(payload []byte) bool {
	if !isGzip(payload) {
		return false
	}
	_, err := gunzip(payload, maxSmallSize)
	return errors.Is(err, errPastUnpackLimit)
}
