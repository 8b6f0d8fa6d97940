package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

func TestWhoseAWorkerIs(t *testing.T) {
	changed := idleHead()
	changed.Annotations = map[string]string{worker.SourcesAnnotation: ""}
	for name, c := range map[string]struct {
		head                    *worker.Head
		holder                  string
		ifSelected, ifOtherwise Role
	}{
		"untouched":             {head: idleHead(), ifSelected: RoleManage, ifOtherwise: RoleOptOut},
		"its own":               {head: changed, holder: "self", ifSelected: RoleManage, ifOtherwise: RoleOptOut},
		"another's":             {head: changed, holder: "other", ifSelected: RoleNone, ifOtherwise: RoleNone},
		"changed but unclaimed": {head: changed, ifSelected: RoleManage, ifOtherwise: RoleNone},
	} {
		assert.Equal(t, c.ifSelected, RoleFor(c.head, "self", c.holder, true), name)
		assert.Equal(t, c.ifOtherwise, RoleFor(c.head, "self", c.holder, false), name)
	}
}

func TestASecondReconcilerIsToldFromAChangedSelector(t *testing.T) {
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	entry := func(name, holder string, since, answered int) Registration {
		return Registration{Name: name, Holder: holder, Since: at(since), Answered: at(answered)}
	}
	self := entry("self", "self", 100, 100)
	for name, c := range map[string]struct {
		all, want  []Registration
		now        int
		retryAfter time.Duration
	}{
		"a first start registers":  {now: 100, want: []Registration{self}},
		"a restart writes nothing": {all: []Registration{self}, now: 500},
		"a newer one is answered": {
			all: []Registration{self, entry("new", "new", 200, 200)}, now: 150,
			want: []Registration{entry("self", "self", 100, 200)},
		},
		"an older one gets time to answer": {
			all: []Registration{self, entry("old", "old", 0, 0)}, now: 104, retryAfter: 6 * time.Second,
		},
		"one that answered stays, also when it is down": {
			all: []Registration{self, entry("old", "old", 0, 100)}, now: 500,
		},
		"one that never answered is inherited, with what it inherited": {
			all: []Registration{self, entry("old", "old", 50, 50), entry("older", "old", 0, 0)}, now: 110,
			want: []Registration{entry("old", "self", 50, 50), entry("older", "self", 0, 0)},
		},
		"what a running one inherited stays its own": {
			all: []Registration{self, entry("peer", "peer", 50, 100), entry("older", "peer", 0, 0)}, now: 110,
		},
		"a selector that comes back starts anew": {
			all: []Registration{entry("self", "new", 0, 0), entry("new", "new", 50, 50)}, now: 100,
			want: []Registration{self},
		},
	} {
		writes, retryAfter := Register("self", c.all, at(c.now))
		assert.Equal(t, c.want, writes, name)
		assert.Equal(t, c.retryAfter, retryAfter, name)
	}
}
