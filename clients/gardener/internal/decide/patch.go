package decide

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootstore/bootstore/clients/gardener/internal/secretpack"
	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// NeedsRecord reports whether the Worker holds anything of bootstore's once it has these deliveries.
func NeedsRecord(state *State, deliveries []Delivery) bool {
	pushed := sets.New(PushedPools(state)...)
	for _, d := range deliveries {
		if !d.keepsSource {
			return true
		}
		pushed.Delete(d.Pool)
	}
	return len(pushed) > 0
}

// DeliveryPatch returns the patch that puts deliveries into the Worker, and updates its source record. Refs must
// lead to their payloads, and saved to the archive of inline userData.
func DeliveryPatch(state *State, deliveries []Delivery, refs Refs, saved []secretpack.Ref) (worker.Patch, error) {
	record := worker.SourceRecord{Pools: map[string]worker.PoolRecord{}, Saved: saved}
	for _, pool := range state.Pools {
		record.Pools[pool.Name] = pool.Record
	}
	var patch worker.Patch
	for _, d := range deliveries {
		switch {
		case d.keepsSource:
			patch.SetRef(state.Worker, d.Index, d.Record.Ref)
		case !d.refIsRight():
			patch.SetRef(state.Worker, d.Index, new(refs[d.Key()]))
		}
		var inline []byte
		if d.Inline {
			inline = d.Payload.Data
		}
		patch.SetInline(state.Worker, d.Index, inline)

		poolRecord := d.Record
		poolRecord.Revision = d.Stored.GetRevision()
		poolRecord.LinkEpoch = new(d.linkEpoch())
		poolRecord.Pushed = worker.Fingerprint(inline)
		record.Pools[d.Name] = poolRecord
	}
	if !NeedsRecord(state, deliveries) {
		patch.RemoveAnnotation(state.Worker, worker.SourcesAnnotation)
		return patch, nil
	}
	if reflect.DeepEqual(record, state.Record) {
		return patch, nil
	}
	annotation, err := record.Encode()
	if err != nil {
		return nil, err
	}
	patch.SetAnnotation(state.Worker, worker.SourcesAnnotation, annotation)
	return patch, nil
}
