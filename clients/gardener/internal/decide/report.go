package decide

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// maxWaitReasonBytes bounds a pool's wait reason.
const maxWaitReasonBytes = 300

// Report is what there is to say about a Worker's pools.
type Report struct {
	// Changed holds the delivery states that bootstore does not have yet, by pool name.
	Changed map[string]*bootstorev1.Delivery
	// Delivered and Waiting count pools.
	Delivered, Waiting int
	// Each of these lists has one message for every pool that it applies to.
	LeftAlone, DiffersFromSource, NoStub, BadOptions, OnHold, TooLarge []string
	// CannotBoot has a message for every pool whose new machines will fail.
	CannotBoot []string
}

// NewReport describes the Worker's pools. WaitReason says why what is due was not written.
func NewReport(state *State, deliveries []Delivery, waitReason string) Report {
	report := Report{Changed: map[string]*bootstorev1.Delivery{}}
	hold := HoldReason(state.Cluster)
	setState := func(pool *Pool, revision uint32, reason string) {
		delivery := &bootstorev1.Delivery{Revision: revision, WaitReason: shorten(reason), HoldReason: hold}
		adopted := pool.Stored.GetSource().GetWorker() == state.Worker.Name
		if adopted && !proto.Equal(delivery, pool.Stored.GetDelivery()) {
			report.Changed[pool.Name] = delivery
		}
	}
	for _, d := range deliveries {
		if problem := d.cloudSizeProblem(); problem != "" {
			report.TooLarge = append(report.TooLarge, d.Message(problem))
			report.CannotBoot = append(report.CannotBoot, d.Message(problem))
		}
		if d.isDeniedStub {
			report.NoStub = append(report.NoStub, d.Message("it gets a copy, because this seed has no boot URL that machines can reach"))
		}
		lag, lags := d.lag()
		if !lags {
			report.Delivered++
			setState(d.Pool, d.Stored.GetRevision(), "")
			continue
		}
		report.Waiting++
		if lag.isRevoked {
			report.CannotBoot = append(report.CannotBoot, d.Message(lag.consequence))
		}
		reason := lag.reason
		switch {
		case hold != "":
			reason = hold + ", so nothing is written: " + lag.consequence
			report.OnHold = append(report.OnHold, d.Message(reason))
		case reason == "" && (d.IsDue() || len(d.ClassWrites(true)) > 0):
			reason = waitReason
		}
		setState(d.Pool, lag.revision, cmp.Or(reason, "the provider has yet to update the machine classes"))
	}
	for _, pool := range state.Pools {
		if pool.Problem != "" {
			setState(pool, pool.Stored.GetDelivery().GetRevision(), pool.Problem)
		}
		report.addMessages(pool)
	}
	return report
}

func (r *Report) addMessages(pool *Pool) {
	if pool.Problem != "" {
		r.LeftAlone = append(r.LeftAlone, pool.Message(pool.Problem))
	}
	if hasHotfix(pool.Stored) {
		text := fmt.Sprintf("revision %d is not what Gardener wrote", pool.Stored.GetRevision())
		r.DiffersFromSource = append(r.DiffersFromSource, pool.Message(text))
	}
	if reason := pool.Stored.GetNoStubReason(); reason != "" {
		r.NoStub = append(r.NoStub, pool.Message(reason))
	}
	if _, err := pool.AutoscalerOptions(); err != nil {
		r.BadOptions = append(r.BadOptions, pool.Message("ignoring that "+err.Error()))
	}
}

// Message puts the pool's name in front of a text about it. The name is quoted and cut, as it may be invalid.
func (p *Pool) Message(text string) string {
	return fmt.Sprintf("pool %.63q: %s", p.Name, text)
}

func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxWaitReasonBytes)], "")
}
