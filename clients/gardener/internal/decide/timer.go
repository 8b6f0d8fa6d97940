package decide

import (
	"time"
)

// Timer remembers since when some items have been in a condition, such as "unused". A decision takes the timer
// that it returned last time, and returns a new one. The zero value has seen nothing, so losing a timer is safe:
// the items only wait longer.
type Timer struct {
	since map[string]time.Time
	// Remaining is the time until the next item has waited long enough, or 0 if none is waiting.
	Remaining time.Duration
}

// expired returns those items that have been in the condition for at least delay. The new timer forgets every
// item that is not in the condition now.
func expired[T any](previous Timer, now time.Time, delay time.Duration, items []T, key func(T) string) ([]T, Timer) {
	next := Timer{since: map[string]time.Time{}}
	var ready []T
	for _, item := range items {
		since, seen := previous.since[key(item)]
		if !seen {
			since = now
		}
		next.since[key(item)] = since
		remaining := delay - now.Sub(since)
		if remaining > 0 {
			next.Remaining = Sooner(next.Remaining, remaining)
		} else {
			ready = append(ready, item)
		}
	}
	return ready, next
}

// Sooner returns the shorter of two delays, where 0 stands for "never".
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// withoutWait returns a timer that remembers the same items, but asks for no further decision.
func (t Timer) withoutWait() Timer { return Timer{since: t.since} }
