//go:build integration

package guest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// formatCase is a payload, with enough of its effect to show that it ran. The inline boot supplies the rest.
type formatCase struct {
	name, payload string
	isInShortSet  bool

	hostName string
	// once and everyBoot are lines of /srv/log.
	once, everyBoot []string
}

var formatCases = []formatCase{
	{
		name:     "script",
		payload:  script,
		hostName: "from-vendor",
		once:     []string{"script abcdef.0123 on node-1", "vendor runcmd"},
	},
	{
		name:      "cloud-config",
		payload:   cloudConfig,
		hostName:  "from-payload",
		once:      []string{"runcmd abcdef.0123 on node-1"},
		everyBoot: []string{"bootcmd"},
	},
	{
		name:      "jinja",
		payload:   jinja,
		hostName:  "from-payload",
		once:      []string{"second runcmd abcdef.0123 on i-guest"},
		everyBoot: []string{"bootcmd"},
	},
	{
		name:      "archive",
		payload:   archive,
		hostName:  "from-payload",
		once:      []string{"runcmd abcdef.0123 on node-1", "appended runcmd", "script abcdef.0123 on node-1"},
		everyBoot: []string{"bootcmd", "boothook on i-guest"},
	},
	{
		name:         "MIME",
		payload:      mimeMessage,
		isInShortSet: true,
		hostName:     "from-payload",
		once: []string{
			"second runcmd abcdef.0123 on i-guest", "appended runcmd",
			"script <<BOOTSTRAP_TOKEN>> on <<MACHINE_NAME>>", "last script on node-1",
		},
		everyBoot: []string{"bootcmd", "boothook on i-guest", "per-boot script"},
	},
	{
		name:      "gzip",
		payload:   compress(cloudConfig),
		hostName:  "from-payload",
		once:      []string{"runcmd <<BOOTSTRAP_TOKEN>> on <<MACHINE_NAME>>"},
		everyBoot: []string{"bootcmd"},
	},
}

// outageTime is how long the server stays down after a stub's first attempt.
const outageTime = time.Minute

// Each case has a late server, a private CA, placeholders, vendor data, and a reboot with the server down.
func TestAStubLeavesWhatThePayloadLeavesInline(t *testing.T) {
	onEachRelease(t, func(t *testing.T, r release) {
		for _, test := range formatCases {
			if test.isInShortSet || *allCases {
				t.Run(test.name, func(t *testing.T) {
					t.Parallel()
					test.compareBoots(t, r)
				})
			}
		}
	})
}

func (c formatCase) compareBoots(t *testing.T, r release) {
	s := startServerWithPrivateCA(t)
	stubbed := newMachine(t, r, seed{userData: withValues(s.stubOf(c.payload)), vendorData: vendorData})
	inline := newMachine(t, r, seed{userData: withValues(c.payload), vendorData: vendorData})

	// To save time, the inline machine boots and reboots while the other one waits for the server.
	inline.powerOn()
	firstAttempt := s.missFirstAttempt(stubbed.powerOn)
	afterBoot := inline.awaitOutcome()
	c.requireItRan(t, afterBoot, 1)
	afterReboot := inline.boot()
	c.requireItRan(t, afterReboot, 2)

	time.Sleep(time.Until(firstAttempt.Add(outageTime)))
	s.Start()
	require.Equal(t, afterBoot, stubbed.awaitOutcome(), "after the first boot")
	require.Equal(t, succeeded, s.awaitBoot(pool).GetState())

	s.Stop()
	require.Equal(t, afterReboot, stubbed.boot(), "after a reboot")
}

func (c formatCase) requireItRan(t *testing.T, left outcome, boots int) {
	t.Helper()
	require.Empty(t, left.Errors)
	require.Equal(t, c.hostName, left.HostName)
	log := left.Files["log"]
	counts := map[string]int{}
	for line := range strings.SplitSeq(log, "\n") {
		counts[line]++
	}
	require.Equal(t, 1, counts["vendor script"], log)
	for _, line := range c.once {
		require.Equal(t, 1, counts[line], "%q in:\n%s", line, log)
	}
	for _, line := range c.everyBoot {
		require.Equal(t, boots, counts[line], "%q in:\n%s", line, log)
	}
}

func TestARevokedStubMakesCloudInitReportAnError(t *testing.T) {
	payloads := map[string]string{"cloud-config": cloudConfig}
	if *allCases {
		payloads["script"] = script
	}
	onEachRelease(t, func(t *testing.T, r release) {
		for name, payload := range payloads {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := startServer(t, "--access-log")
				stub := withValues(s.stubOf(payload))
				s.command("revoke")

				left := newMachine(t, r, seed{userData: stub, wantsStatus: true}).boot()
				assert.Contains(t, s.Log(), `"status":404`, "the stub must get as far as the server")
				assert.Equal(t, "error", left.Status)
				assert.NotEmpty(t, left.Errors)
				assert.Empty(t, left.Files)
			})
		}
	})
}

func TestANoCloudCommandLineSurvivesARebootInAnOutage(t *testing.T) {
	onEachRelease(t, func(t *testing.T, r release) {
		s := startServer(t)
		s.put(withValues(cloudConfig))
		m := newMachine(t, r, seed{kernelArguments: strings.TrimSpace(s.command("link", "--follow", "--nocloud"))})
		afterBoot := m.boot()
		require.Empty(t, afterBoot.Errors)
		require.Equal(t, "bootcmd\nruncmd abcdef.0123 on node-1\n", afterBoot.Files["log"])
		link := strings.Replace(strings.TrimSpace(s.command("link")), hostAlias, "127.0.0.1", 1)
		assert.Equal(t, "instance-id: "+afterBoot.InstanceID+"\n", s.Fetch(link+"/meta-data").Body)

		s.Stop()
		afterReboot := m.boot()
		assert.Empty(t, afterReboot.Errors)
		assert.Equal(t, afterBoot.InstanceID, afterReboot.InstanceID)
		assert.Equal(t, afterBoot.Files["log"]+"bootcmd\n", afterReboot.Files["log"])
	})
}
