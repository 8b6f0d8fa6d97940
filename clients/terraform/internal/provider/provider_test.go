package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/limits"
)

var text = types.StringValue

func TestTheBlockComesBeforeTheEnvironment(t *testing.T) {
	environment := map[string]string{
		"BOOTSTORE_SERVER":             "env:1",
		"BOOTSTORE_SERVER_CA":          "env.crt",
		"BOOTSTORE_TOKEN":              "env-token",
		"BOOTSTORE_TOKEN_FILE":         "env.token",
		"BOOTSTORE_INSECURE_PLAINTEXT": "true",
		"BOOTSTORE_RETRY_FOR":          "5s",
	}
	getenv := func(name string) string { return environment[name] }
	config, err := settings{}.clientConfig(getenv)
	require.NoError(t, err)
	assert.Equal(t, client.Config{
		Address: "env:1", CAFile: "env.crt", TokenFile: "env.token", InsecurePlaintext: true, RetryFor: 5 * time.Second,
	}, config)

	config, err = settings{
		Server:            text("own:1"),
		ServerCA:          text("own.crt"),
		Token:             text("own-token"),
		InsecurePlaintext: types.BoolValue(false),
		RetryFor:          text("0s"),
	}.clientConfig(getenv)
	require.NoError(t, err)
	assert.Equal(t, client.Config{Address: "own:1", CAFile: "own.crt", Token: "own-token", RetryFor: -1}, config)

	config, err = settings{Token: text("")}.clientConfig(getenv)
	require.NoError(t, err)
	assert.Empty(t, config.Token+config.TokenFile)

	_, err = settings{Token: text("a"), TokenFile: text("b")}.clientConfig(getenv)
	require.ErrorContains(t, err, "not both")
	_, err = settings{}.clientConfig(func(string) string { return "" })
	require.ErrorContains(t, err, "there is no token")
}

func TestAWriteIsPlannedOnlyForOtherContent(t *testing.T) {
	const script = "#!/bin/sh\necho\n"
	const crlf = "#!/bin/sh\r\necho\r\n"
	const broken = "#cloud-config\na: [\n"
	for name, c := range map[string]struct {
		config  poolModel
		stored  string
		writes  bool
		refusal string
	}{
		"the same bytes":        {config: poolModel{UserData: text(script)}, stored: script},
		"the same once cleaned": {config: poolModel{UserDataWO: text(crlf)}, stored: script},
		"not to be cleaned": {
			config: poolModel{UserData: text(crlf), Exact: types.BoolValue(true)}, stored: script, writes: true,
		},
		"no longer exact":         {config: poolModel{UserData: text(crlf)}, stored: crlf, writes: true},
		"stored before the check": {config: poolModel{UserData: text(broken)}, stored: broken},
		"unknown":                 {config: poolModel{UserDataWO: types.StringUnknown()}, stored: script, writes: true},
		"refused":                 {config: poolModel{UserData: text(broken)}, stored: script, refusal: "broken YAML"},
		"empty":                   {config: poolModel{UserData: text("")}, stored: script, refusal: "is empty"},
		"not base64":              {config: poolModel{UserDataBase64: text(script)}, stored: script, refusal: "not in base64"},
		"too large": {
			config: poolModel{UserData: text(strings.Repeat("a", limits.Payload+1))}, stored: script, refusal: "16 MiB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var state, plan poolModel
			state.Revision = types.Int64Value(1)
			state.Digest = text(digest.Of([]byte(c.stored)).String())
			var diags diag.Diagnostics
			planContent(&c.config, &state, &plan, &diags)
			if c.refusal != "" {
				require.Len(t, diags.Errors(), 1)
				assert.Contains(t, diags.Errors()[0].Detail(), c.refusal)
				return
			}
			assert.Empty(t, diags)
			assert.Equal(t, c.writes, plan.Revision.IsUnknown())
		})
	}
}

func TestOnlyAnImportedTokensTTLMayBeALittleOff(t *testing.T) {
	imported := tokenModel{TTL: text("59m58s")}
	assert.True(t, imported.hasTTL(text("1h")))
	assert.False(t, imported.hasTTL(text("2h")))
	assert.False(t, (&tokenModel{}).hasTTL(text("1s")))
	created := tokenModel{TTL: text("59m58s"), Secret: text("secret")}
	assert.False(t, created.hasTTL(text("1h")))
	assert.False(t, created.hasTTL(types.StringNull()))
}
