package decide

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestWhatIsReported(t *testing.T) {
	reported := adopted(oldData, 1)
	reported.Delivery = &bootstorev1.Delivery{Revision: 1}
	noStub := adopted(oldData, 1)
	noStub.NoStubReason = new("unknown format")
	for name, c := range map[string]struct {
		stored    *bootstorev1.Pool
		problem   string
		want      Report
		wantState *bootstorev1.Delivery
	}{
		"a delivered pool": {
			stored: adopted(oldData, 1), want: Report{Delivered: 1}, wantState: &bootstorev1.Delivery{Revision: 1},
		},
		"no state that bootstore has already": {stored: reported, want: Report{Delivered: 1}},
		"a write that waits": {
			stored:    overwritten(newData),
			want:      Report{Waiting: 1, DiffersFromSource: []string{`pool "a": revision 2 is not what Gardener wrote`}},
			wantState: &bootstorev1.Delivery{Revision: 1, WaitReason: "busy"},
		},
		"a pool without a stub": {
			stored:    noStub,
			want:      Report{Delivered: 1, NoStub: []string{`pool "a": unknown format`}},
			wantState: &bootstorev1.Delivery{Revision: 1},
		},
		"a long problem, cut between characters": {
			stored:    adopted(oldData, 1),
			problem:   strings.Repeat("x", 299) + "é",
			want:      Report{LeftAlone: []string{`pool "a": ` + strings.Repeat("x", 299) + "é"}},
			wantState: &bootstorev1.Delivery{WaitReason: strings.Repeat("x", 299)},
		},
		"no state for a pool that is not adopted": {problem: "lost", want: Report{LeftAlone: []string{`pool "a": lost`}}},
	} {
		t.Run(name, func(t *testing.T) {
			record := recordOfA(worker.PoolRecord{Ref: gardenerRef, Revision: 1})
			state := newState(t, record, worker.PoolSpec{Name: "a", Ref: refTo(oldData)})
			state.Pools[0].Stored = c.stored
			state.Pools[0].Problem = c.problem
			var deliveries []Delivery
			for _, pool := range state.ActivePools() {
				d, err := NewDelivery(pool, settings, SeedState{Secrets: sets.New(ownSecret)})
				require.NoError(t, err)
				deliveries = append(deliveries, d)
			}
			report := NewReport(state, deliveries, "busy")
			assert.True(t, proto.Equal(c.wantState, report.Changed["a"]), "got %v", report.Changed)
			report.Changed = nil
			assert.Equal(t, c.want, report)
		})
	}
}

func TestAnInvalidAutoscalerOptionIsReported(t *testing.T) {
	options := map[string]any{"scaleDownUtilizationThreshold": "7"}
	report := NewReport(newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef, Autoscaler: options}), nil, "")
	require.Len(t, report.BadOptions, 1)
	assert.Regexp(t, `^pool "a": ignoring that .*scaleDownUtilizationThreshold`, report.BadOptions[0])
}
