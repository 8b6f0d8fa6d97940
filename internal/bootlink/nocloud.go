package bootlink

import (
	"regexp"

	"github.com/bootstore/bootstore/internal/digest"
)

// plainHostName matches a name that has no meaning to a kernel command line, a boot loader or cloud-init's parser.
var plainHostName = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// InstanceID is the instance id of the link's NoCloud seed: that of its machine, or else of its pool.
// It outlives revisions and revocations, since a new one would make cloud-init provision a machine again.
func (l Link) InstanceID() string {
	owner := l.Cluster + "/" + l.Pool
	if l.Machine != "" {
		owner += "/" + l.Machine
	}
	return "bootstore-" + digest.Of([]byte(owner)).Hex()[:16]
}

// NoCloudArgument returns the kernel argument that makes cloud-init read its seed from url, the URL of this link.
//
// With the instance id in it, a later boot recognizes the machine and asks no server.
// Without dsmode, that boot would run the payload's per-boot steps before the network is up.
func (l Link) NoCloudArgument(url string) string {
	var hostName string
	if plainHostName.MatchString(l.Machine) { // Any other name is only in the seed.
		hostName = ";h=" + l.Machine
	}
	return "ds=nocloud;dsmode=net;i=" + l.InstanceID() + hostName + ";s=" + url + "/"
}
