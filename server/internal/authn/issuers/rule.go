package issuers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/internal/roles"
	"github.com/bootstore/bootstore/server/internal/authn"
)

// Rule gives a role in some clusters to the tokens that have all of its claims.
type Rule struct {
	Claims   claimPatterns `yaml:"claims"`
	Role     string        `yaml:"role"`
	Clusters []authn.Glob  `yaml:"clusters"`
}

// check refuses a rule that leaves something out, so that nothing missing ever means "all".
func (r Rule) check() error {
	_, isRole := roles.Named(r.Role)
	switch {
	case len(r.Claims) == 0:
		return errors.New(`claims is missing or empty: for every token of the issuer, write {sub: "*"}`)
	case len(r.Clusters) == 0:
		return errors.New(`clusters is missing or empty: for all clusters, write ["*"]`)
	case !isRole:
		return fmt.Errorf("role is %q, not view, read, write or admin", r.Role)
	}
	for _, cluster := range r.Clusters {
		if names.CheckCluster(strings.ReplaceAll(string(cluster), "*", "x")) != nil {
			return fmt.Errorf("no cluster can match %q: use lowercase letters, digits, - and *", cluster)
		}
	}
	return r.Claims.check()
}

// grantsFor returns what the rules give to a token with these claims.
func grantsFor(rules []Rule, claims map[string]any) []authn.Grant {
	var grants []authn.Grant
	for _, rule := range rules {
		if rule.Claims.match(claims) {
			role, _ := roles.Named(rule.Role) // Load has checked it.
			grants = append(grants, authn.Grant{Role: role, Clusters: rule.Clusters})
		}
	}
	return grants
}

// claimPatterns says what each of some claims must be.
type claimPatterns map[string]claimPattern

// claimPattern is either texts, of which one must match, or patterns for the members of an object.
type claimPattern struct {
	anyOf   []authn.Glob
	members claimPatterns
}

// UnmarshalYAML takes a number as it is written, so that a long id loses no digit.
func (p *claimPattern) UnmarshalYAML(decode func(any) error) error {
	var value any
	if err := decode(&value); err != nil {
		return err
	}
	switch value := value.(type) {
	case map[string]any:
		return decode(&p.members)
	case []any:
		return decode(&p.anyOf)
	case bool:
		p.anyOf = []authn.Glob{authn.Glob(strconv.FormatBool(value))}
		return nil
	default:
		p.anyOf = make([]authn.Glob, 1)
		return decode(&p.anyOf[0])
	}
}

func (patterns claimPatterns) check() error {
	for name, pattern := range patterns {
		if len(pattern.anyOf) == 0 && len(pattern.members) == 0 {
			return fmt.Errorf(`the claim %q has no value: for any value, write "*"`, name)
		}
		if err := pattern.members.check(); err != nil {
			return err
		}
	}
	return nil
}

func (patterns claimPatterns) match(claims map[string]any) bool {
	for name, pattern := range patterns {
		if !pattern.matches(claims[name]) {
			return false
		}
	}
	return true
}

// matches takes a value from JSON. A list matches if one of its items does. A missing claim or null never matches.
func (p claimPattern) matches(claim any) bool {
	switch claim := claim.(type) {
	case string:
		return authn.MatchesAny(p.anyOf, claim)
	case json.Number:
		return authn.MatchesAny(p.anyOf, claim.String())
	case bool:
		return authn.MatchesAny(p.anyOf, strconv.FormatBool(claim))
	case []any:
		return slices.ContainsFunc(claim, p.matches)
	case map[string]any:
		return len(p.members) > 0 && p.members.match(claim)
	default:
		return false
	}
}
