package api_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	doubtfulConfig = "#cloud-config\nhostnme: a\n"
	configWarning  = "line 2: cloud-init does not know the key `hostnme`, and would ignore it: " +
		"the nearest known key is `hostname`"
	brokenConfig  = "#cloud-config\na: b: c\n"
	configRefusal = "line 2: broken YAML: mapping values are not allowed in this context"
)

func TestAWriteReturnsItsWarnings(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	reply := s.REST(http.MethodPut, demo+"/pools/a/userdata", doubtfulConfig).JSON(t)
	assert.Equal(t, []any{configWarning}, reply["warnings"])
	assert.Empty(t, s.REST(http.MethodGet, demo+"/pools/a", "").JSON(t)["warnings"])

	file := rig.WriteFile(t, "a.yaml", doubtfulConfig)
	for _, args := range [][]string{{"put", "a", file}, {"apply", filepath.Dir(file)}} {
		result := s.CLI(append(args, "-c", "demo")...).Run(t)
		assert.Zero(t, result.Code, args)
		assert.Equal(t, `Warning: pool "a": `+configWarning+"\n", result.Stderr, args)
	}
}

func TestExactWritesAndAdoptionsAreNotRefusedForTheirContent(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	refused := s.REST(http.MethodPut, demo+"/pools/a/userdata", brokenConfig)
	assert.Equal(t, http.StatusBadRequest, refused.Code)
	assert.Contains(t, refused.Body, configRefusal)
	assert.Equal(t, http.StatusOK, s.REST(http.MethodPut, demo+"/pools/a/userdata?exact=true", brokenConfig).Code)

	adopted, err := s.API.ApplyPools(t.Context(), &bootstorev1.ApplyPoolsRequest{
		Cluster:  "shoot",
		Adoption: &bootstorev1.Adoption{Worker: "w"},
		Pools:    rig.Writes([]fleet.Pool{{Name: "a", Data: []byte(brokenConfig)}, {Name: "b", Data: []byte(script)}}),
	})
	require.NoError(t, err)
	assert.Equal(t, []string{configRefusal}, adopted.GetPools()[0].GetWarnings())
	assert.Empty(t, adopted.GetPools()[1].GetWarnings())
	assert.Equal(t, brokenConfig, s.REST(http.MethodGet, "/v1/clusters/shoot/pools/a/userdata", "").Body)
}

func TestCheckNeedsNoServer(t *testing.T) {
	t.Parallel()
	check := func(stdin string, files ...string) rig.Result {
		return rig.Command{Args: append([]string{rig.Binary(t, "bootstore"), "check"}, files...), Stdin: []byte(stdin)}.Run(t)
	}
	warned := check("\ufeff"+doubtfulConfig, "-")
	assert.Zero(t, warned.Code)
	assert.Equal(t, "-: warning: "+configWarning+"\n-: accepted as cloud-config; removed the byte order mark\n", warned.Stdout)

	good := rig.WriteFile(t, "good.sh", script)
	refused := check(brokenConfig, "-", good+".missing", good)
	assert.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stdout, "-: refused: "+configRefusal+"\n")
	assert.Contains(t, refused.Stdout, good+": accepted as shell\n")
	assert.Contains(t, refused.Stderr, "2 of 3 files did not pass")
}
