package bench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
)

// BenchmarkStubs compares a resolve with stubs to one with content, for 1,000 pools of each kind of payload.
func BenchmarkStubs(b *testing.B) {
	const count = 1000
	printHeader("Resolve 1,000 pools, ms", "Content", "Stubs", "Ratio", "Redis: content", "Stubs", "Ratio")
	var stores []store
	for _, kind := range backends {
		stores = append(stores, startEmpty(b, kind, nil))
	}
	addRow := func(name string, pools []fleet.Pool) {
		row := []any{name}
		for _, s := range stores {
			s.Apply(name, pools)
			times := medians(
				timeResolve(b, s, &bootstorev1.ResolvePoolsRequest{Cluster: name, IncludeUserData: true}, count),
				timeResolve(b, s, &bootstorev1.ResolvePoolsRequest{Cluster: name, IncludeStub: true}, count),
			)
			content, stubs := times[0], times[1]
			row = append(row, content, stubs, fmt.Sprintf("%.2fx", stubs/content))
		}
		printRow(row...)
	}
	for _, shape := range fleet.Shapes {
		addRow(string(shape), fleet.New(shape, count, 7))
	}
	addRow("cloud-config", rewriteScripts(fleet.New(fleet.Bash, count, 7), asCloudConfig))
	addRow("mime", rewriteScripts(fleet.New(fleet.Bash, count, 7), asMIME))
}

// timeResolve measures a request, and fails unless it gives so many pools a stub or their content.
func timeResolve(b *testing.B, s store, request *bootstorev1.ResolvePoolsRequest, count int) measurement {
	return func() float64 {
		var reply *bootstorev1.ResolvePoolsResponse
		var err error
		elapsed := millis(func() { reply, err = s.API.ResolvePools(b.Context(), request) })
		require.NoError(b, err)
		require.Len(b, reply.GetPools(), count)
		for _, pool := range reply.GetPools() {
			require.Positive(b, len(pool.GetStub())+len(pool.GetUserData()), pool.GetNoStubReason())
		}
		return elapsed
	}
}

func rewriteScripts(pools []fleet.Pool, rewrite func(script string) string) []fleet.Pool {
	for i := range pools {
		pools[i].Data = []byte(rewrite(string(pools[i].Data)))
	}
	return pools
}

// asCloudConfig returns a cloud-config of some 300 lines, which writes a script and many small files.
func asCloudConfig(script string) string {
	var files, commands strings.Builder
	for i := range 40 {
		fmt.Fprintf(&files, "- path: /etc/node/%d.conf\n  permissions: '0644'\n  content: |\n    step=%[1]d\n", i)
		fmt.Fprintf(&commands, "- systemctl enable --now step-%d.service\n", i)
	}
	return "#cloud-config\nwrite_files:\n" + files.String() +
		"- path: /opt/join\n  content: |\n    " + strings.ReplaceAll(script, "\n", "\n    ") + "\n" +
		"runcmd:\n" + commands.String()
}

// asMIME returns a message with a small cloud-config and a script.
func asMIME(script string) string {
	return "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"==B==\"\n\n" +
		"--==B==\nContent-Type: text/cloud-config\n\n#cloud-config\npackages:\n- jq\n\n" +
		"--==B==\nContent-Type: text/x-shellscript\n\n" + script + "\n--==B==--\n"
}
