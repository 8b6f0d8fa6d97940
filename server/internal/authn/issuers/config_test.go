package issuers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/bootstore/bootstore/test/rig"
)

func load(t *testing.T, text string) (*Config, error) {
	return Load(rig.WriteFile(t, "auth.yaml", text), os.ReadFile)
}

func withRule(rule string) string {
	return "issuers: [{url: 'https://a.example', audience: b, rules: [{" + rule + "}]}]"
}

func TestAFaultyFileIsRefusedWithItsCause(t *testing.T) {
	withIssuer := func(fields string) string { return "issuers: [{" + fields + "}]" }
	for text, cause := range map[string]string{
		"":                               "is empty",
		"issuer: []":                     "field issuer not found",
		"issuers: []\n---\nissuers: []":  "more than one document",
		"issuers: []\n---\n---\na: b":    "more than one document",
		withIssuer("audience: b"):        "issuer 1: url is missing",
		withIssuer("url: 'https://a.b'"): "audience is missing",

		withIssuer("url: 'http://a.example', audience: b"):                           "must begin with https://",
		withIssuer("url: 'https://a', audience: b, caFile: none"):                    "caFile: open",
		withIssuer("url: 'https://a', audience: b, caFile: auth.yaml"):               "holds no PEM certificate",
		withIssuer("url: a, audience: b, jwksFile: auth.yaml"):                       "not a JSON Web Key Set",
		withIssuer("url: 'https://a', audience: b}, {url: 'https://a', audience: b"): "join their rules",

		withRule("role: read, clusters: [a]"):                           "rule 1: claims is missing",
		withRule("claims: {}, role: read, clusters: [a]"):               "claims is missing or empty",
		withRule("claims: {sub: }, role: read, clusters: [a]"):          `"sub" has no value`,
		withRule("claims: {sub: []}, role: read, clusters: [a]"):        `"sub" has no value`,
		withRule("claims: {a: {b: {}}}, role: read, clusters: [a]"):     `"b" has no value`,
		withRule("claims: {sub: a, sub: b}, role: read, clusters: [a]"): "already defined",
		withRule("claims: {sub: a}, role: read"):                        "clusters is missing",
		withRule("claims: {sub: a}, role: read, cluster: [a]"):          "field cluster not found",
		withRule("claims: {sub: a}, role: read, clusters: ['']"):        "no cluster can match",
		withRule("claims: {sub: a}, role: read, clusters: ['shoot.*']"): "no cluster can match",
		withRule("claims: {sub: a}, clusters: [a]"):                     "not view, read, write or admin",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestFilesWorkAsWindowsSavesThem(t *testing.T) {
	text := "issuers:\r\n- url: a\r\n  audience: b\r\n  caFile: ca.crt\r\n  jwksFile: keys.json\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(rig.StartIssuer(t).KeySet())
	require.NoError(t, err)
	ca := strings.ReplaceAll(rig.ReadFile(t, rig.NewCertificate(t).CA), "\n", "\r\n")
	dir := t.TempDir()
	for name, content := range map[string]string{"auth.yaml": "\ufeff" + text, "keys.json": utf16, "ca.crt": "\ufeff" + ca} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	config, err := Load(filepath.Join(dir, "auth.yaml"), os.ReadFile)
	require.NoError(t, err)
	assert.Equal(t, issuerID{url: "a", audience: "b"}, config.Issuers[0].id())
	assert.Len(t, config.Issuers[0].fileKeys.keys, 1)
	assert.NotNil(t, config.Issuers[0].roots)
}

func TestASharedSecretIsNoKey(t *testing.T) {
	_, err := parseKeySet([]byte(`{"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}`))
	require.ErrorContains(t, err, "no public")
}

func TestClaimsMatchByTheirKind(t *testing.T) {
	var claims exactClaims
	require.NoError(t, json.Unmarshal([]byte(`{
		"sub": "repo:org/app:ref:refs/heads/main", "groups": ["dev", "ops"], "none": [], "null": null,
		"id": 9007199254740993, "textID": "0123", "verified": true, "protected": "true",
		"kubernetes.io": {"namespace": "ci", "pod": {"name": "job-1"}}
	}`), &claims))
	for patterns, want := range map[string]bool{
		`sub: "repo:org/*:ref:refs/heads/main"`: true,
		`sub: "repo:org/app"`:                   false,
		`sub: "REPO:*"`:                         false,
		`sub: "*", groups: admin`:               false,
		`groups: ops`:                           true,
		`groups: [admin, dev]`:                  true,
		`groups: "dev*ops"`:                     false,
		`none: "*"`:                             false,
		`"null": "*"`:                           false,
		`missing: "*"`:                          false,
		`id: 9007199254740993`:                  true,
		`id: 9007199254740992`:                  false,
		`textID: 0123`:                          true,
		`verified: True, protected: true`:       true,
		`verified: false`:                       false,
		`sub: {a: "*"}`:                         false,
		`kubernetes.io: "*"`:                    false,

		`kubernetes.io: {namespace: ci, pod: {name: "job-*"}}`: true,
		`kubernetes.io: {namespace: ci, pod: {name: other}}`:   false,
	} {
		config, err := load(t, withRule("role: read, clusters: [a], claims: {"+patterns+"}"))
		require.NoError(t, err, patterns)
		assert.Equal(t, want, len(grantsFor(config.Issuers[0].Rules, claims)) == 1, patterns)
	}
}
