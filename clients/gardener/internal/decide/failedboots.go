package decide

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
)

const (
	// FailedBootInterval is how often a pool gets an event for a failed boot, once it has had failedBootBurst.
	FailedBootInterval = time.Minute
	failedBootBurst    = 10
	// maxFailedBootAge is well below the hour for which Kubernetes keeps an event by default. So a boot is too old
	// for an event before its earlier one is gone.
	maxFailedBootAge = 30 * time.Minute
)

// BootEvent is the event for one failed boot.
type BootEvent struct {
	// ID is the same whenever the boot is seen, also after a restart.
	ID      string
	Message string
}

// FailedBoots decides which of a pool's failed boots get an event. Losing it is safe, since events have an ID.
type FailedBoots struct {
	// Position is that of the newest failed boot that was seen.
	Position uint64
	lastSeen time.Time
	budget   *rate.Limiter
}

// NewFailedBoots returns the state of a pool of which no boot was seen.
func NewFailedBoots() *FailedBoots {
	return &FailedBoots{budget: rate.NewLimiter(rate.Every(FailedBootInterval), failedBootBurst)}
}

// Allowance returns how many events the pool may have now.
func (f *FailedBoots) Allowance(now time.Time) int { return int(f.budget.TokensAt(now)) }

// IsObsolete reports whether every boot that was seen is too old for an event, so that the state can be dropped.
func (f *FailedBoots) IsObsolete(now time.Time) bool { return now.Sub(f.lastSeen) > maxFailedBootAge }

// Events returns the events for a page of failed boots after Position, oldest first. The page must not be larger
// than the allowance. Boots on later pages get no event.
func (f *FailedBoots) Events(page *bootstorev1.ListBootsResponse, now time.Time) []BootEvent {
	var events []BootEvent
	for i, boot := range page.GetBoots() {
		if now.Sub(boot.GetEndTime().AsTime()) > maxFailedBootAge {
			break
		}
		isNewest := i == 0
		events = append(events, bootEvent(boot, isNewest && page.GetNextPageToken() != ""))
		f.Position = max(f.Position, boot.GetPosition())
		f.lastSeen = now
	}
	f.budget.ReserveN(now, len(events))
	slices.Reverse(events)
	return events
}

// bootEvent leaves the output out, since it may hold secrets. The name comes last, since a long message is cut.
func bootEvent(boot *bootstorev1.Boot, hasOthers bool) BootEvent {
	message := fmt.Sprintf("Pool %q: revision %d failed with exit status %d on machine %q",
		boot.GetPool(), boot.GetRevision(), boot.GetExitStatus(), boot.GetMachine())
	if hasOthers {
		message += ". More boots failed than get an event: see `bootstore boots --failed`"
	}
	identity := fmt.Appendf(nil, "%s %d %d", boot.GetPool(), boot.GetPosition(), boot.GetEndTime().AsTime().UnixMilli())
	return BootEvent{ID: digest.Of(identity).Hex()[:16], Message: message}
}
