// Package policy holds region rules: which tolerations a region calls for, which
// ones may be asked for, and which clusters a deployment takes.
package policy

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/yamlfile"
)

// Toleration is a toleration, a taint, or an entry of the allowlist.
type Toleration struct {
	Key   string `json:"key"             yaml:"key"`
	Value string `json:"value,omitempty" yaml:"value"`
}

func (t Toleration) String() string { return strings.TrimSuffix(t.Key+"="+t.Value, "=") }

// matches reports whether a taint or an allowlist entry is met by a toleration:
// by key, and by value if it has one.
func (t Toleration) matches(toleration Toleration) bool {
	return t.Key == toleration.Key && (t.Value == "" || t.Value == toleration.Value)
}

func (t Toleration) meetsOneOf(entries []Toleration) bool {
	return slices.ContainsFunc(entries, func(entry Toleration) bool { return entry.matches(t) })
}

// Policy is a policy file.
type Policy struct {
	// Taints say what the deployment is certified for.
	Taints             []Toleration      `yaml:"taints"`
	AllowedTolerations []Toleration      `yaml:"allowedTolerations"`
	Regions            map[string]Region `yaml:"regions"`
}

// Region is the rule of one region.
type Region struct {
	Tolerations []Toleration `yaml:"tolerations"`
}

// Load reads a policy file.
func Load(path string) (*Policy, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	policy := &Policy{}
	if err := yamlfile.Decode(path, text, policy); err != nil {
		return nil, err
	}

	entries := slices.Concat(policy.Taints, policy.AllowedTolerations)
	regions := map[string]Region{}
	for spelling, region := range policy.Regions {
		name := normalizeRegion(spelling)
		if _, repeated := regions[name]; repeated {
			return nil, fmt.Errorf("%s has the region %q twice", path, name)
		}
		regions[name] = region
		entries = append(entries, region.Tolerations...)
	}
	policy.Regions = regions
	if slices.ContainsFunc(entries, func(t Toleration) bool { return t.Key == "" }) {
		return nil, fmt.Errorf("%s has a taint or toleration without a key", path)
	}
	return policy, nil
}

// normalizeRegion keeps another spelling of a region from slipping past its rule.
func normalizeRegion(region string) string { return strings.ToLower(strings.TrimSpace(region)) }

func (p *Policy) tolerationsOf(region string) []Toleration {
	return p.Regions[normalizeRegion(region)].Tolerations
}

// Missing returns the tolerations of a region whose keys are not among given.
func (p *Policy) Missing(region string, given []Toleration) []Toleration {
	var missing []Toleration
	for _, wanted := range p.tolerationsOf(region) {
		if !slices.ContainsFunc(given, func(t Toleration) bool { return t.Key == wanted.Key }) {
			missing = append(missing, wanted)
		}
	}
	return missing
}

// CheckAllowed refuses a toleration that is outside the allowlist, unless it is
// the region's own or was there before. Field is the path that the error names.
func (p *Policy) CheckAllowed(field, region string, given, before []Toleration) error {
	for i, toleration := range given {
		allowed := toleration.meetsOneOf(p.AllowedTolerations) ||
			slices.Contains(p.tolerationsOf(region), toleration) ||
			slices.Contains(before, toleration)
		if !allowed {
			return errdefs.Invalid.Errorf("%s[%d]: Forbidden: only the following tolerations are allowed: %v",
				field, i, p.AllowedTolerations)
		}
	}
	return nil
}

// Unrelated returns those of the tolerations whose key the policy does not mention.
func (p *Policy) Unrelated(tolerations []Toleration) []Toleration {
	mentioned := slices.Concat(p.Taints, p.AllowedTolerations)
	for _, region := range p.Regions {
		mentioned = append(mentioned, region.Tolerations...)
	}
	return slices.DeleteFunc(slices.Clone(tolerations), func(toleration Toleration) bool {
		return slices.ContainsFunc(mentioned, func(other Toleration) bool { return other.Key == toleration.Key })
	})
}
