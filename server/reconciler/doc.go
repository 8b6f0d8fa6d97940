// Package reconciler keeps Gardener Workers pointing at their pools in bootstore.
//
// For one Worker it takes these steps, which docs/gardener.md explains:
//
//   - observe: tell what Gardener wrote from what was pushed before (ledger.go);
//   - adopt: store what Gardener wrote, where that is new (adopt.go);
//   - decide: pick the pools that may be pushed now (gate.go);
//   - deliver: create Secrets, and make a JSON patch that refers to them (deliver.go).
//
// It is a client of the gRPC API like any other, and adds no CRD.
package reconciler
