package authn_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/authn"
)

func subject(name string, grants ...authn.Grant) authn.Identity {
	return (&authn.Subject{Issuer: "https://a", Name: name, Grants: grants}).Identity(time.Now().Add(time.Hour))
}

func TestAGlobMatchesLikeItsRegularExpression(t *testing.T) {
	texts := []string{""}
	for i := 0; len(texts[i]) < 5; i++ {
		texts = append(texts, texts[i]+"a", texts[i]+"b", texts[i]+"*")
	}
	for _, glob := range texts {
		expression := regexp.MustCompile("^" + strings.ReplaceAll(glob, "*", ".*") + "$")
		for _, text := range texts {
			if authn.Glob(glob).Matches(text) != expression.MatchString(text) {
				t.Fatalf("%q against %q", glob, text)
			}
		}
	}
}

func TestASubjectsRolesAndClustersDoNotMix(t *testing.T) {
	caller := subject("ci",
		authn.Grant{Role: view, Clusters: []authn.Glob{"*"}},
		authn.Grant{Role: admin, Clusters: []authn.Glob{"dev-*", "lab"}},
	)
	assert.True(t, caller.Has(view, ""))
	assert.True(t, caller.Has(admin, "dev-a"))
	assert.True(t, caller.Has(read, "lab"))
	assert.False(t, caller.Has(read, "prod"))
	require.EqualError(t, caller.Authorize(read, ""), `no rule gives the subject "ci" the role read in all clusters`)
}

func TestASubjectNeverPassesForAToken(t *testing.T) {
	assert.Equal(t, "jwt:admin", subject("admin").Name)
	assert.Equal(t, "system:serviceaccount:a:b", subject("system:serviceaccount:a:b").Name)
}

func TestTheSubjectsOfOneClusterUseItsShare(t *testing.T) {
	in := func(clusters ...authn.Glob) authn.Grant { return authn.Grant{Role: read, Clusters: clusters} }
	assert.Equal(t, identity("lab", read).Tenant(), subject("a", in("lab"), in("lab")).Tenant())
	assert.NotEqual(t, subject("a", in("lab", "dev")).Tenant(), subject("b", in("lab", "dev")).Tenant())
	assert.NotEqual(t, subject("a", in("lab*")).Tenant(), subject("b", in("lab*")).Tenant())
	assert.NotEqual(t, authn.Admin.Tenant(), subject("admin", in("*")).Tenant())
}

func TestATokenCannotOutliveItsCreator(t *testing.T) {
	authority := newAuthority(t)
	expiring := identity("", admin)
	expiring.ExpireTime = time.Now().Add(time.Hour)
	federated := subject("ci", authn.Grant{Role: admin, Clusters: []authn.Glob{"*"}})
	create := func(creator authn.Identity, cluster string, expiry time.Time) error {
		id := identity(cluster, read)
		id.ExpireTime = expiry
		_, _, err := authority.Issue(t.Context(), creator, id)
		return err
	}
	for _, creator := range []authn.Identity{expiring, federated} {
		require.ErrorIs(t, create(creator, "a", time.Time{}), errdefs.Forbidden)
		require.ErrorIs(t, create(creator, "", creator.ExpireTime.Add(time.Second)), errdefs.Forbidden)
	}
	require.NoError(t, create(expiring, "a", expiring.ExpireTime))
	require.NoError(t, create(federated, "b", federated.ExpireTime))
}
