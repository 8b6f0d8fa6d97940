package bootlink

import "github.com/bootstore/bootstore/internal/digest"

// InstanceID is the instance id of the link's NoCloud seed.
// It outlives revisions and revocations, since a new one would make cloud-init provision a machine again.
func (l Link) InstanceID() string {
	return "bootstore-" + digest.Of([]byte(l.Cluster + "/" + l.Pool)).Hex()[:16]
}

// NoCloudArgument returns the kernel argument that makes cloud-init read its seed from url, the URL of this link.
//
// With the instance id in it, a later boot recognizes the machine and asks no server.
// Without dsmode, that boot would run the payload's per-boot steps before the network is up.
func (l Link) NoCloudArgument(url string) string {
	return "ds=nocloud;dsmode=net;i=" + l.InstanceID() + ";s=" + url + "/"
}
