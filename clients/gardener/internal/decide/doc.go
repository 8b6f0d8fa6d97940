// Package decide holds the reconciler's decisions, as functions of what was observed and of the time.
//
// Nothing here calls Kubernetes or bootstore, or reads a clock. The controller, the webhook and the commands
// observe a Worker, ask this package what to do, and do it.
//
//   - state.go: what is known about a Worker and its pools
//   - claim.go: which of a seed's reconcilers a Worker belongs to
//   - phase.go and shoot.go: whether a Worker or its Shoot may be disturbed
//   - adopt.go: what to write to bootstore
//   - hotfix.go: which hotfixes follow a Shoot into another seed
//   - deliver.go and patch.go: what each pool's spec should hold, and the patch that puts it there
//   - secrets.go: which of bootstore's Secrets must be written, and which can be reused
//   - cloud.go: which pools are too large for their cloud
//   - classowner.go and classwrite.go: which pool a machine class belongs to, and what to put into it at once
//   - push.go: which pools the controller may put into the Worker now
//   - pace.go: which changes wait for a Worker's turn
//   - admit.go: which writes the webhook rewrites
//   - report.go and lag.go: what to tell bootstore, events and metrics, and what machines get while a pool waits
//   - failedboots.go: which failed boots get an event
//   - health.go: what a Shoot's Extension says
//   - status.go: what the status command shows
//   - cleanup.go: which Secrets and pools may be removed
//   - shootuid.go: which Shoot a cluster in bootstore belongs to
//   - release.go: what leaves bootstore with a Worker or a Shoot
//   - restore.go: how to give a Worker back what Gardener wrote
//   - uninstall.go: the steps of the uninstall command
//   - timer.go: whether a condition has lasted long enough
package decide
