package decide

import (
	"cmp"
	"fmt"
	"net"
	"net/url"

	"github.com/bootstore/bootstore/internal/loopback"
	"github.com/bootstore/bootstore/internal/stub"
)

// cloudsByProvider holds the provider types whose cloud has another name in package stub.
var cloudsByProvider = map[string]string{"hcloud": "hetzner", "equinixmetal": "equinix"}

// cloudLimit returns the size of the largest userData that a provider's cloud takes, or 0 if that is not known.
func cloudLimit(providerType string) int {
	limit, _ := stub.CloudLimit(cmp.Or(cloudsByProvider[providerType], providerType))
	return limit
}

func (p *Pool) exceedsCloudLimit(size int) bool { return p.cloudLimit > 0 && size > p.cloudLimit }

// needsStubToBoot reports whether the cloud would refuse a copy of the pool, and machines could fetch it instead.
func (p *Pool) needsStubToBoot() bool {
	return p.exceedsCloudLimit(int(p.Stored.GetSize())) && machinesCanReach(p.Stored.GetBootUrl())
}

func machinesCanReach(bootURL string) bool {
	parsed, err := url.Parse(bootURL)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	host := parsed.Hostname()
	return !loopback.IsHost(host) && !net.ParseIP(host).IsUnspecified()
}

// cloudSizeProblem returns why the cloud will refuse the pool's machines, or "".
func (d Delivery) cloudSizeProblem() string {
	if !d.exceedsCloudLimit(d.size) {
		return ""
	}
	cause := "even its stub is that large"
	switch {
	case !d.wantsStub:
		cause = "a stub would fit, but needs a --boot-url that machines can reach"
	case d.Stored.GetStub() == nil:
		cause = d.Stored.GetNoStubReason()
	}
	return fmt.Sprintf("new machines will fail, because the userData has %d bytes and the cloud allows %d: %s",
		d.size, d.cloudLimit, cause)
}
