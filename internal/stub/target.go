package stub

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/userdata"
)

// Target says where a stub goes. Any field may be empty.
type Target struct {
	// Cloud sets the size limit.
	Cloud string
	// Client is who reads the stub, where the payload does not show that.
	Client userdata.Client
	// Values fill in placeholders on the machine.
	Values []placeholder.Value
}

// cloudLimits holds the size of the largest userData that each cloud accepts, in bytes.
var cloudLimits = map[string]int{
	"alicloud":  32_768,
	"aws":       16_384,
	"azure":     65_535,
	"equinix":   math.MaxInt, // Equinix states no limit.
	"gcp":       262_144,
	"hetzner":   32_768,
	"nocloud":   math.MaxInt, // A seed on a disk or a web server has none.
	"openstack": 49_149,
}

// Clouds returns the names of the known clouds, sorted.
func Clouds() []string { return slices.Sorted(maps.Keys(cloudLimits)) }

// CloudLimit returns the size of the largest userData that a cloud accepts, and whether the cloud is known.
func CloudLimit(cloud string) (limit int, known bool) {
	limit, known = cloudLimits[strings.ToLower(cloud)]
	return limit, known
}

// Validate refuses an unknown cloud or client.
func (t Target) Validate() error {
	if _, known := CloudLimit(t.Cloud); !known && t.Cloud != "" {
		return errdefs.Invalid.Errorf("the cloud %.40q is none of %s", t.Cloud, strings.Join(Clouds(), ", "))
	}
	switch t.Client {
	case "", userdata.CloudInit, userdata.CloudbaseInit, userdata.Talos:
		return nil
	default:
		return errdefs.Invalid.Errorf("the client %.40q is none of %s, %s, %s",
			t.Client, userdata.CloudInit, userdata.CloudbaseInit, userdata.Talos)
	}
}

// checkSize refuses a stub that is past the cloud's limit once its placeholders are filled in.
func (t Target) checkSize(stub []byte) error {
	limit, known := CloudLimit(t.Cloud)
	if !known {
		return nil
	}
	size := len(stub)
	for _, spelling := range placeholder.Find(stub) {
		growth := placeholder.MaxValueLength - len(spelling)
		size += growth * bytes.Count(stub, []byte(spelling))
	}
	if size > limit {
		return errdefs.NoStub.Errorf("the stub takes up to %d bytes, and %s allows %d", size, t.Cloud, limit)
	}
	return nil
}
