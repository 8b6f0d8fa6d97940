//go:build integration

package boot_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/rig"
)

const (
	started   = bootstorev1.BootState_BOOT_STATE_STARTED
	succeeded = bootstorev1.BootState_BOOT_STATE_SUCCEEDED
	failed    = bootstorev1.BootState_BOOT_STATE_FAILED

	// awkward has all that might be taken for code, or for another placeholder.
	awkward = "'a&b|\\nl %s \"$(echo code)\" `id`\n\x1b[2J grüße <<OTHER>> <<BOOTSTRAP_TOKEN>> [x]*"
)

// reportingPool is a pool of its own on a server.
type reportingPool struct {
	*rig.Server
	t *testing.T
}

func newReportingPool(t *testing.T, s *rig.Server, settings, payload string) reportingPool {
	s.REST(http.MethodPut, "/v1/clusters/demo", settings).JSON(t)
	s.Put("demo", "a", []byte(payload))
	return reportingPool{Server: s, t: t}
}

func (p reportingPool) cli(command string, args ...string) string {
	return p.CLI(append([]string{command, "-c", "demo", "a"}, args...)...).Output(p.t)
}

// awaitBoots waits until the pool has just these boots, the newest first, and returns the newest.
func (p reportingPool) awaitBoots(states ...bootstorev1.BootState) (newest *bootstorev1.Boot) {
	p.t.Helper()
	rig.Eventually(p.t, func(c *assert.CollectT) {
		reply, err := p.API.ListBoots(p.t.Context(), &bootstorev1.ListBootsRequest{Cluster: "demo", Pool: "a"})
		require.NoError(c, err)
		var got []bootstorev1.BootState
		for _, boot := range reply.GetBoots() {
			require.NotNil(c, boot.GetStartTime())
			got = append(got, boot.GetState())
		}
		require.Equal(c, states, got)
		newest = reply.GetBoots()[0]
	})
	return newest
}

// reporter is a kind of machine that reports the end of its boot.
type reporter struct {
	name string
	// good and bad print the values of KEY and OTHER. bad then fails with the status.
	good, bad string
	status    int32
	// run boots in a home folder, and returns what was printed.
	run       func(t *testing.T, home, stub string) string
	isBusyBox bool
}

// withAllPrograms adds what a reporter uses to the few programs that a stub needs. Its pauses are real.
func withAllPrograms(t *testing.T, s system, stub string) rig.Command {
	command := s.command(t, stub)
	shell := command.Args[0]
	stubFile := command.Args[len(command.Args)-1]
	command.Args = []string{shell, stubFile}
	command.Env[0] += ":" + os.Getenv("PATH")
	return command
}

func eachReporter(t *testing.T, test func(*testing.T, reporter)) {
	t.Parallel()
	const text = "\nran <<KEY>> and <<OTHER>>.\n"
	const handler = "#part-handler\nimport sys\nlist_types = list\n"
	const printInPython = handler + "sys.stdout.buffer.write(r'''" + text + "'''.encode())\n"
	reporters := []reporter{
		{name: "cloud-init", good: printInPython, bad: printInPython + "print('broken')\n", status: 1, run: runCloudInit},
		{
			name: "PowerShell", status: 7,
			good: "#ps1\n@'" + text + "'@\n",
			bad:  "#ps1\n@'" + text + "'@\nexit 7\n",
			run: func(t *testing.T, home, stub string) string {
				result := powerShell(t, home, stub).Run(t)
				assert.Empty(t, result.Stderr)
				return result.Stdout
			},
		},
	}
	for _, s := range systems {
		reporters = append(reporters, reporter{
			name: s.shell, status: 7, isBusyBox: s == busyBox,
			good: "#!/bin/sh\ncat <<'E'" + text + "E\n",
			bad:  "#!/usr/bin/env bash\ncat <<'E'" + text + "E\nexit 7\n",
			run: func(t *testing.T, home, stub string) string {
				command := withAllPrograms(t, s, stub)
				command.Env = append(command.Env, "HOME="+home)
				result := command.Run(t)
				assert.Empty(t, result.Stderr)
				return result.Stdout
			},
		})
	}
	for _, r := range reporters {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// runCloudInit writes the result in the place of cloud-init's last stage, which only test/guest runs.
func runCloudInit(t *testing.T, home, stub string) string {
	output := machine{}.consume(t, home, stub).output
	result := `{"v1": {"errors": []}}`
	if strings.Contains(output, "broken") {
		result = `{"v1": {"errors": ["ran hunter2\nline two and other."]}}`
	}
	require.NoError(t, os.Rename(rig.WriteFile(t, "result", result), filepath.Join(home, "run/result.json")))
	return output
}

func TestAOneTimeStubFillsInTextAndReports(t *testing.T) {
	eachReporter(t, func(t *testing.T, r reporter) {
		p := newReportingPool(t, rig.StartServer(t), "{}", r.good)
		value := awkward
		if r.name == "cloud-init" {
			value = " " + value // The payload's own quotes come before it.
		}
		stub := p.cli("stub", "--machine", awkward, "--once", "--set", "KEY="+value, "--set", "OTHER=<<KEY>>")
		assert.NotContains(t, stub, "<<BOOTSTRAP_TOKEN>>")
		link := regexp.MustCompile(`http://[^/]+/[\w-]+`).FindString(stub)
		assert.Equal(t, http.StatusNotFound, p.Fetch(link+"/ended").Code)
		assert.Equal(t, r.good, p.Fetch(link).Body, "this download stands for one that broke")

		home := t.TempDir()
		want := "ran " + value + " and <<KEY>>.\n"
		assert.Contains(t, r.run(t, home, stub), want)
		assert.Equal(t, awkward, p.awaitBoots(succeeded).GetMachine())
		assert.Equal(t, http.StatusNotFound, p.Fetch(link).Code)
		assert.Equal(t, "ended\n", p.Fetch(link+"/ended").Body)
		assert.NotContains(t, p.Log(), "echo code")
		if r.name != "PowerShell" { // Its agent runs it only once.
			p.Kill()
			assert.Contains(t, r.run(t, home, stub), want)
		}
	})
}

func TestAFollowingStubWithdrawsABadCanaryAndMasksItsOutput(t *testing.T) {
	eachReporter(t, func(t *testing.T, r reporter) {
		var certificate *rig.Certificate
		var flags []string
		if !r.isBusyBox {
			certificate = rig.NewCertificate(t)
			flags = []string{"--boot-ca", certificate.CA}
		}
		p := newReportingPool(t, rig.StartTLSServer(t, certificate, flags...), `{"bootOutput": true}`, r.good)
		const name = "a 'b' $(c)&\x1b[2J"
		stub := p.cli("stub", "--follow", "--set", "KEY=hunter2\nline two", "--set", "OTHER=other", "--set", "MACHINE_NAME="+name)
		assert.Equal(t, http.StatusOK, p.REST(http.MethodPut, "/v1/clusters/demo/pools/a/userdata?canary=1", r.bad).Code)

		assert.Contains(t, r.run(t, t.TempDir(), stub), "ran hunter2\nline two and other.\n")
		boot := p.awaitBoots(failed)
		assert.Equal(t, name, boot.GetMachine())
		assert.EqualValues(t, 2, boot.GetRevision())
		assert.Equal(t, r.status, boot.GetExitStatus())
		assert.Contains(t, boot.GetOutput(), "ran *******\n******** and *****.")
		assert.Contains(t, p.REST(http.MethodGet, "/v1/clusters/demo/pools/a", "").Body, "ROLLOUT_STATE_ABORTED")

		refusal := p.REST(http.MethodPut, "/v1/clusters/demo/pools/a/userdata", "#!ipxe\nexit\n")
		assert.Contains(t, refusal.Body, "could not boot this content")
	})
}

func TestReportsThatHangOrFailHoldNoStubUp(t *testing.T) {
	eachReporter(t, func(t *testing.T, r reporter) {
		stubHasEnded := make(chan struct{})
		var finalReports atomic.Int32
		var sentOutput atomic.Int64
		s := startBehindProxy(t, func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
			if request.Method == http.MethodPost {
				sentOutput.Add(request.ContentLength)
				select {
				case <-stubHasEnded:
				case <-t.Context().Done():
				}
			}
			if request.URL.Query().Has("exit") {
				attempt := finalReports.Add(1)
				if attempt == 1 {
					w.WriteHeader(http.StatusBadGateway)
					return
				}
			}
			forward.ServeHTTP(w, request)
		})
		p := newReportingPool(t, s, "{}", r.bad+"# <<MACHINE_NAME>>\n")
		assert.Contains(t, r.run(t, t.TempDir(), fillPlaceholders(p.cli("stub"))), "ran <<KEY>>")
		close(stubHasEnded)
		boot := p.awaitBoots(failed)
		assert.Equal(t, machineName, boot.GetMachine())
		assert.Zero(t, sentOutput.Load())
	})
}

func TestAFollowingStubRunsNoPartOfADownload(t *testing.T) {
	eachFetcher(t, func(t *testing.T, f fetcher) {
		var fetches atomic.Int32
		s := startBehindProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			assert.Equal(t, http.MethodGet, r.Method, "reports are off")
			whole := httptest.NewRecorder()
			forward.ServeHTTP(whole, r)
			body := whole.Body.String()
			attempt := fetches.Add(1)
			switch attempt {
			case 1:
				body = ""
			case 2:
				body = body[:len(body)-1]
			}
			_, _ = io.WriteString(w, body)
		})
		stub := newReportingPool(t, s, `{"disableBootReports": true}`, f.payload).cli("stub", "--follow")
		result := f.command(t, fillPlaceholders(stub)).Run(t)
		assert.Equal(t, 1, strings.Count(result.Stdout, "ran "+machineName), result)
		assert.EqualValues(t, 3, fetches.Load())
	})
}

func TestADaemonDoesNotHoldUpAStubThatCapturesOutput(t *testing.T) {
	t.Parallel()
	// The daemon keeps its output open until the stub has ended, and then writes to it.
	const payload = "#!/bin/sh\n{ cat gate; echo late; } &\necho problem >&2\nexit 3\n"
	p := newReportingPool(t, rig.StartServer(t), `{"bootOutput": true}`, payload)
	command := withAllPrograms(t, dashWithCurl, p.cli("stub"))
	const runStub = `mkfifo gate; "$@"; echo "status $?"; until [ -e reported ]; do sleep 0.1; done; :>gate`
	boot := rig.NewProcess(t, "/bin/sh", append([]string{"-c", `cd "$0";` + runStub, command.Dir}, command.Args...)...)
	boot.Env = command.Env
	boot.Launch()
	assert.Equal(t, "problem", p.awaitBoots(failed).GetOutput())
	require.NoError(t, os.WriteFile(filepath.Join(command.Dir, "reported"), nil, 0o600))
	rig.Eventually(t, func(c *assert.CollectT) { assert.Regexp(c, `(?s)status 3.*late`, boot.Log()) })
}

func TestIgnitionGetsValuesAndReportsItsStart(t *testing.T) {
	t.Parallel()
	config := func(inURL, inUnit string) string {
		return ignitionConfig("3.3.0", `,"storage":{"files":[{"path":"/k","contents":{"source":"data:,`+inURL+`"}}]},`+
			`"systemd":{"units":[{"name":"a.service","contents":"# `+inUnit+` <<MACHINE_NAME>>"}]}`)
	}
	p := newReportingPool(t, rig.StartServer(t), "{}", config("<<KEY>>", "<<KEY>>"))
	stub := p.cli("stub", "--machine", "node-1", "--once", "--set", `KEY="ü<<MACHINE_NAME>>`)
	inline := config("%22%c3%bc%3c%3cMACHINE_NAME%3e%3e", `\"ü\u003c<MACHINE_NAME>>`)
	assert.Equal(t, machine{}.boot(t, inline), machine{}.boot(t, stub))
	assert.Equal(t, "node-1", p.awaitBoots(started).GetMachine())
	assert.Equal(t, machine{}.boot(t, inline), machine{}.boot(t, stub), "its fetch does not spend the link")
}

func TestALargePayloadComesWithItsReporter(t *testing.T) {
	t.Parallel()
	payload := "#!/bin/sh\necho ran\nexit\n" + strings.Repeat("\x00\xff binary\n", 300_000)
	p := newReportingPool(t, rig.StartServer(t), "{}", payload)
	assert.Equal(t, "ran\n", withAllPrograms(t, busyBox, p.cli("stub")).Output(t))
	hostName, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, hostName, p.awaitBoots(succeeded).GetMachine())
}

func TestAMachineLinkIsASeedOfItsOwn(t *testing.T) {
	t.Parallel()
	p := newReportingPool(t, rig.StartServer(t), "{}", cloudConfig)
	metaData := func(args ...string) string {
		return p.Fetch(strings.TrimSpace(p.cli("link", args...)) + "/meta-data").Body
	}
	own := metaData("--machine", "node-1")
	assert.Contains(t, own, "\nlocal-hostname: node-1\n")
	assert.NotContains(t, own, metaData())
	assert.Contains(t, metaData("--machine", "a\x1b\nb: c"), `local-hostname: "a\e\nb: c"`)
	assert.Contains(t, p.cli("link", "--nocloud", "--machine", "node-1"), ";h=node-1;")
	assert.NotContains(t, p.cli("link", "--nocloud", "--machine", "a init=b"), "init=b")
}
