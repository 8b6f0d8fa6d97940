package decide

import (
	"cmp"
)

// Mode is what the machine classes of a Worker hold.
type Mode string

// The modes.
const (
	// ModeOff means that no reconciler manages the Worker.
	ModeOff Mode = "off"
	// ModeUnknown means that the Worker has no machine classes yet.
	ModeUnknown Mode = "unknown"
	ModeCopy    Mode = "copy"
	ModeStub    Mode = "stub"
	ModeMixed   Mode = "mixed"
)

// Status is what the status command shows of a Worker.
type Status struct {
	Namespace string `json:"namespace"`
	Worker    string `json:"worker"`
	Mode      Mode   `json:"mode"`
	Pools     int    `json:"pools"`
	Delivered int    `json:"delivered"`
	// Hotfixes counts the pools whose current revision is not what Gardener wrote.
	Hotfixes int `json:"hotfixes"`
	// Unsettled says why the provider may not be started, or is empty.
	Unsettled string `json:"unsettled"`
	// Waiting has a message for each pool that is not delivered.
	Waiting []string `json:"waiting"`
}

// NewStatus sums up what the reconciler last reported. The state must have the stored pools and the classes.
func NewStatus(state *State) Status {
	status := Status{
		Namespace: state.Worker.Namespace,
		Worker:    state.Worker.Name,
		Mode:      ModeOf(state),
		Pools:     len(state.Pools),
		Unsettled: UnsettledReason(state.Cluster),
		Waiting:   []string{},
	}
	if status.Mode == ModeOff {
		return status
	}
	for _, pool := range state.Pools {
		if hasHotfix(pool.Stored) {
			status.Hotfixes++
		}
		if reason := reportedWaitReason(pool); reason != "" {
			status.Waiting = append(status.Waiting, pool.Message(reason))
		} else {
			status.Delivered++
		}
	}
	return status
}

func reportedWaitReason(pool *Pool) string {
	reported := pool.Stored.GetDelivery()
	switch {
	case pool.Problem != "" || pool.Stored == nil:
		return cmp.Or(pool.Problem, "bootstore does not have it")
	case reported.GetWaitReason() == "" && reported.GetRevision() != pool.Stored.GetRevision():
		return "the reconciler has yet to report on its current revision"
	default:
		return reported.GetWaitReason()
	}
}

// ModeOf returns what the Worker's machine classes hold. The state must have them.
func ModeOf(state *State) Mode {
	if !state.Worker.IsMarked() {
		return ModeOff
	}
	mode := ModeUnknown
	for _, pool := range state.Pools {
		for _, class := range pool.Classes {
			found := ModeCopy
			if class.linkTo(state.Worker.Namespace, pool.Name) != nil {
				found = ModeStub
			}
			if mode != ModeUnknown && mode != found {
				return ModeMixed
			}
			mode = found
		}
	}
	return mode
}
