package decide

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/keyring"
)

var linkKey = keyring.NewSecret()

// stubFor returns the stub of pool "a" for some content, after this many revocations.
func stubFor(data []byte, epoch int64) []byte {
	link := bootlink.Link{Cluster: cluster, Pool: "a", Digest: digest.Of(data), Epoch: epoch}
	return []byte("#!/bin/sh\ncurl 'https://boot.example.com/" + bootlink.Sign(linkKey, link) + "'\n")
}

func newClass(name string, userData []byte, mark string) worker.MachineClass {
	secret := &corev1.Secret{Data: map[string][]byte{worker.UserDataKey: userData}}
	secret.Name = name
	secret.Annotations = map[string]string{worker.DeliveredAnnotation: mark}
	return worker.NewMachineClass(secret)
}

func TestWhichPoolAMachineClassBelongsTo(t *testing.T) {
	other := []byte("other")
	for name, c := range map[string]struct {
		class worker.MachineClass
		want  string
	}{
		"the usual name":             {class: newClass(cluster+"-a-z1-1a2b3", other, ""), want: "a"},
		"a pool named like a zone":   {class: newClass(cluster+"-a-z1-z2-1a2b3", other, ""), want: "a-z1"},
		"the zone after the hash":    {class: newClass(cluster+"-a-1a2b3-z1", other, ""), want: "a"},
		"the name of a zone":         {class: newClass(cluster+"-b-cn-beijing-f-1a2b3", other, ""), want: "b"},
		"a pool that was removed":    {class: newClass(cluster+"-a-gone-z1-1a2b3", newData, "")},
		"only one pool's content":    {class: newClass("class", newData, ""), want: "b"},
		"the content of two pools":   {class: newClass("class", oldData, "")},
		"a stub":                     {class: newClass("class", stubOf(cluster, "b"), ""), want: "b"},
		"a stub of another cluster":  {class: newClass("class", stubOf("other", "b"), "")},
		"a mark for other content":   {class: newClass("class", other, worker.DeliveredMark("a", digest.Of(newData)))},
		"a mark for what it has now": {class: newClass("class", other, worker.DeliveredMark("a", digest.Of(other))), want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			state := newState(t, nil,
				worker.PoolSpec{Name: "a", UserData: oldData},
				worker.PoolSpec{Name: "a-z1", UserData: oldData},
				worker.PoolSpec{Name: "b", Ref: refTo(newData)},
			)
			state.SetClasses([]worker.MachineClass{c.class})
			for _, pool := range state.Pools {
				assert.Equal(t, pool.Name == c.want, len(pool.Classes) == 1, pool.Name)
			}
		})
	}
}

func TestOnlyANewerClassOfTheSameZoneIsASuccessor(t *testing.T) {
	for form, names := range map[string][3]string{
		"the zone before the hash": {"-a-z1-0ld00", "-a-z2-0ld00", "-a-z1-1a2b3"},
		"the zone after the hash":  {"-a-0ld00-z1", "-a-0ld00-z2", "-a-1a2b3-z1"},
	} {
		t.Run(form, func(t *testing.T) {
			var classes []worker.MachineClass
			for i, name := range names {
				class := newClass(cluster+name, oldData, "")
				class.Created = start.Add(time.Duration(i) * time.Minute)
				classes = append(classes, class)
			}
			state := newState(t, nil, worker.PoolSpec{Name: "a", UserData: oldData})
			state.SetClasses(classes)

			var got []bool
			for _, class := range state.Pools[0].Classes {
				got = append(got, class.hasSuccessor)
			}
			assert.Equal(t, []bool{true, false, false}, got)
		})
	}
}

// classCase is a pool "a" with one machine class, in a Worker that has Gardener's reference.
type classCase struct {
	// history is the content of each revision. The source is that of sourceRevision.
	history        [][]byte
	sourceRevision uint32
	stubs          bool
	revocations    int64
	class          []byte
	marked         bool
	hasSuccessor   bool
	// revokedAlone is a revision whose links were revoked once more than the others, or 0.
	revokedAlone uint32
}

func (c classCase) stubOf(revision uint32) []byte {
	if revision == c.revokedAlone {
		return stubFor(c.history[revision-1], c.revocations+1)
	}
	return stubFor(c.history[revision-1], c.revocations)
}

// observe does what the controller does before it decides about machine classes.
func (c classCase) observe(t *testing.T) (*State, Delivery) {
	t.Helper()
	current := c.history[len(c.history)-1]
	stored := adopted(current, uint32(len(c.history)))
	stored.Source = adopted(c.history[c.sourceRevision-1], c.sourceRevision).GetSource()
	stored.Stub = c.stubOf(stored.GetRevision())
	stored.BootUrl = string(stored.GetStub())
	state := newState(t, nil, worker.PoolSpec{Name: "a", Ref: gardenerRef})
	state.SetStored([]*bootstorev1.Pool{stored})

	mark := ""
	if c.marked {
		mark = worker.DeliveredMark("a", digest.Of(c.class))
	}
	classes := []worker.MachineClass{newClass(cluster+"-a-z1-first", c.class, mark)}
	d, err := NewDelivery(state.Pools[0], Settings{Stubs: c.stubs}, SeedState{Secrets: sets.New(ownSecret)})
	require.NoError(t, err)
	if c.hasSuccessor {
		successor := worker.MachineClass{Name: cluster + "-a-z1-second", Digest: d.Payload.Digest}
		successor.Created = start.Add(time.Hour)
		classes = append(classes, successor)
	}
	state.SetClasses(classes)

	if d.NeedsHistory() {
		for i, data := range c.history {
			d.History = append(d.History, &bootstorev1.Revision{Revision: uint32(i + 1), Digest: digest.Of(data).String()})
		}
	}
	d.EarlierStubs = map[uint32][]byte{}
	for _, revision := range d.EarlierStubsNeeded() {
		d.EarlierStubs[revision] = c.stubOf(revision)
	}
	return state, d
}

func TestWhatGoesStraightIntoAMachineClass(t *testing.T) {
	fix := []byte("#!/bin/sh\necho fix\n")
	pruned := []byte("#!/bin/sh\necho pruned\n")
	first := [][]byte{oldData}
	written := [][]byte{oldData, fix}
	upgraded := [][]byte{oldData, newData}
	upgradedAndWritten := [][]byte{oldData, newData, fix}
	for name, c := range map[string]struct {
		classCase
		want []byte
		// waits is the pool's delivery state before the write, or "" if it is delivered.
		waits string
	}{
		"nothing if it is current": {classCase: classCase{history: first, sourceRevision: 1, class: oldData}},
		"a write": {
			classCase: classCase{history: written, sourceRevision: 1, class: oldData},
			want:      fix, waits: "1: new machines still get revision 1",
		},
		"a write's stub": {
			classCase: classCase{history: written, sourceRevision: 1, stubs: true, class: stubFor(oldData, 0)},
			want:      stubFor(fix, 0), waits: "1: new machines still get revision 1",
		},
		"a rollback": {
			classCase: classCase{history: [][]byte{oldData, fix, oldData}, sourceRevision: 1, class: fix},
			want:      oldData, waits: "2: new machines still get revision 2",
		},
		"a write over an earlier one that was pruned": {
			classCase: classCase{history: written, sourceRevision: 1, class: pruned, marked: true},
			want:      fix, waits: "0: new machines do not get revision 2",
		},
		"a write after a source that never arrived": {
			classCase: classCase{history: upgradedAndWritten, sourceRevision: 2, class: oldData},
			want:      fix, waits: "1: new machines still get revision 1",
		},
		"a write during a rolling update with the same source": {
			classCase: classCase{history: written, sourceRevision: 1, class: oldData, hasSuccessor: true},
			want:      fix, waits: "1: new machines still get revision 1",
		},
		"no write into a class of an earlier source": {
			classCase: classCase{history: upgradedAndWritten, sourceRevision: 2, class: oldData, hasSuccessor: true},
		},
		"no write over unknown userData": {
			classCase: classCase{history: written, sourceRevision: 1, class: pruned},
			waits:     "0: new machines do not get revision 2",
		},
		"no new source": {
			classCase: classCase{history: upgraded, sourceRevision: 2, stubs: true, class: stubFor(oldData, 0)},
			waits:     "1: new machines still get revision 1",
		},
		"no first stub": {
			classCase: classCase{history: first, sourceRevision: 1, stubs: true, class: oldData},
			waits:     "1: new machines get an outdated stub or copy of revision 1, and may fail to boot",
		},
		"a revocation": {
			classCase: classCase{history: first, sourceRevision: 1, stubs: true, revocations: 1, class: stubFor(oldData, 0)},
			want:      stubFor(oldData, 1), waits: "1: new machines cannot boot, because their stub is revoked",
		},
		"a revocation, without the new source that waits": {
			classCase: classCase{history: upgraded, sourceRevision: 2, stubs: true, revocations: 1, class: stubFor(oldData, 0)},
			want:      stubFor(oldData, 1), waits: "1: new machines cannot boot, because their stub is revoked",
		},
		"a revocation, into a class of an earlier source": {
			classCase: classCase{
				history: upgraded, sourceRevision: 2, stubs: true, revocations: 1, class: stubFor(oldData, 0), hasSuccessor: true,
			},
			want: stubFor(oldData, 1),
		},
		"the current stub for one whose revision is gone": {
			classCase: classCase{history: upgraded, sourceRevision: 2, stubs: true, class: stubFor(pruned, 0)},
			want:      stubFor(newData, 0), waits: "0: new machines do not get revision 2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			state, d := c.observe(t)
			writes := d.ClassWrites(true)
			if c.want == nil {
				assert.Empty(t, writes)
			} else {
				require.Len(t, writes, 1)
				assert.Equal(t, digest.Of(c.want), writes[0].UserData.Digest)
				isSource := digest.Of(c.want).String() == d.Stored.GetSource().GetDigest()
				assert.Equal(t, isSource, writes[0].Mark == "")
			}

			state.Cluster = newCluster(t, ignoredShoot)
			report := NewReport(state, []Delivery{d}, "")
			got := report.Changed["a"]
			assert.Equal(t, "the Shoot is ignored", got.GetHoldReason())
			if c.waits == "" {
				assert.Empty(t, got.GetWaitReason())
				assert.Equal(t, d.Stored.GetRevision(), got.GetRevision())
				return
			}
			consequence, found := strings.CutPrefix(got.GetWaitReason(), "the Shoot is ignored, so nothing is written: ")
			assert.True(t, found)
			assert.Equal(t, c.waits, fmt.Sprintf("%d: %s", got.GetRevision(), consequence))
			assert.Len(t, report.OnHold, 1)
		})
	}
}

func TestARevocationOfOneRevisionConcernsOnlyItsStubs(t *testing.T) {
	history := [][]byte{oldData, newData}
	for name, c := range map[string]struct {
		inClass, revoked, source uint32
		// want is what the class gets without waiting for a turn.
		want []byte
	}{
		"the current revision":                       {inClass: 2, revoked: 2, source: 2, want: stubFor(newData, 1)},
		"an earlier one that the class stays on":     {inClass: 1, revoked: 1, source: 2, want: stubFor(oldData, 1)},
		"an earlier one that a write replaces":       {inClass: 1, revoked: 1, source: 1, want: stubFor(newData, 0)},
		"an earlier one than the class has":          {inClass: 2, revoked: 1, source: 2},
		"a new source that the class has yet to get": {inClass: 1, revoked: 2, source: 2},
		"a write that the class has yet to get":      {inClass: 1, revoked: 2, source: 1, want: stubFor(newData, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			state, d := classCase{
				history: history, sourceRevision: c.source, stubs: true, revokedAlone: c.revoked,
				class: stubFor(history[c.inClass-1], 0),
			}.observe(t)
			var got []byte
			for _, write := range d.ClassWrites(false) {
				got = write.UserData.Data
			}
			assert.Equal(t, string(c.want), string(got))
			cannotBoot := len(NewReport(state, []Delivery{d}, "").CannotBoot) > 0
			assert.Equal(t, c.inClass == c.revoked, cannotBoot)
		})
	}
}

func TestUnknownUserDataInAMachineClassIsTheWaitReason(t *testing.T) {
	state, d := classCase{history: [][]byte{oldData}, sourceRevision: 1, class: newData}.observe(t)
	assert.Equal(t, `machine class "shoot--dev--a-a-z1-first" holds userData that bootstore does not know`,
		NewReport(state, []Delivery{d}, "busy").Changed["a"].GetWaitReason())
}
