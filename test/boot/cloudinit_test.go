//go:build integration

package boot_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

func TestARebootNeedsNoServer(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	payload := multipart(base64Part(plainScript), "\n#cloud-config\nname: <<MACHINE_NAME>>")
	stub := fillPlaceholders(stubOf(t, s, payload))
	dir := t.TempDir()
	first := machine{}.consume(t, dir, stub)
	require.Equal(t, plainScript, first.Files["scripts/per-boot/b"])
	s.Kill()
	moduleMark := filepath.Join(dir, "instance/sem/config_runcmd")
	require.NoError(t, os.WriteFile(moduleMark, nil, 0o600))
	require.NoError(t, os.Remove(filepath.Join(dir, "scripts/per-boot/b")))

	assert.Equal(t, first, machine{}.consume(t, dir, stub))
	assert.FileExists(t, moduleMark, "what ran once does not run again")
	kept, err := filepath.Glob(dir + "/instance/bootstore-*")
	require.NoError(t, err)
	require.Len(t, kept, 1)
	info, err := os.Stat(kept[0])
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestTheBootAfterOneThatWasCutShortIsAFirstBoot(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	// A payload's own handler is called only on the first boot.
	payload := multipart("\n"+ownHandler, "Content-Type: text/x-own\n\nown")
	stub := stubOf(t, s, payload)
	s.Kill()
	dir := t.TempDir()
	onDir := func(t *testing.T, stub string) rig.Command { return machine{}.cloudInitCommand(t, dir, stub) }
	fetcher{command: onDir}.start(t, stub).Kill()
	// The later stages run even so, and mark their modules as done.
	moduleMark := filepath.Join(dir, "instance/sem/config_runcmd")
	require.NoError(t, os.WriteFile(moduleMark, nil, 0o600))

	s.Start()
	assert.Contains(t, machine{}.consume(t, dir, stub).Files["instance/handled"], "own")
	assert.NoFileExists(t, moduleMark)
}

func TestARevokedStubIsAnErrorOnEveryBoot(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	s.Put("demo", "a", []byte(cloudConfig))
	stub := s.CLI("stub", "-c", "demo", "a").Output(t)
	s.CLI("revoke", "-c", "demo", "a").Output(t)
	dir := t.TempDir()
	for range 2 {
		assert.Equal(t, "bootstore: no payload", machine{}.consume(t, dir, stub).Error)
	}
}

func TestVendorDataMeetsAStubAsItMeetsThePayload(t *testing.T) {
	t.Parallel()
	vendorData := multipart("\n"+ownHandler, "Content-Type: text/x-own\n\nvendor", "\n#cloud-config\nhostname: vendor")
	inline := machine{}.consume(t, t.TempDir(), cloudConfig, vendorData)
	require.Contains(t, inline.Files["instance/handled"], "vendor")
	stub := stubOf(t, rig.StartServer(t), cloudConfig)
	assert.Equal(t, inline, machine{}.consume(t, t.TempDir(), stub, vendorData))
}

func TestAPartThatEKSAddsRunsAfterThoseOfThePayload(t *testing.T) {
	t.Parallel()
	script := func(name string) string { return scriptHeader + "#!/bin/sh\n# " + name }
	stub := stubOf(t, rig.StartServer(t), multipart(script("one"), script("two")))
	merged := strings.Replace(stub, "--==B==--", "--==B==\n"+script("added")+"\n--==B==--", 1)
	files := machine{}.consume(t, t.TempDir(), merged).Files
	var order []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if name, isScript := strings.CutPrefix(files[path], "#!/bin/sh\n# "); isScript {
			order = append(order, name)
		}
	}
	assert.Equal(t, []string{"one", "two", "added"}, order)
}
