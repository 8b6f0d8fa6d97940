package userdata

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyEmbeddedFilesAreLeftOut(t *testing.T) {
	const config = `{"a":"data:;base64,YW+/Yg==","b":"data:,YWJj","c":"data:text/plain;base64,YWJj%3C"}`
	const want = `{"a":"data:;base64,","b":"data:,YWJj","c":"data:text/plain;base64,%3C"}`
	assert.JSONEq(t, want, string(withoutEmbeddedFiles([]byte(config))))
}

func FuzzIgnitionHeader(f *testing.F) {
	for _, start := range []string{`"storage":{"files":[`, `"systemd":{"units":[`, `"ignition":{"proxy":[`} {
		for _, end := range []string{`"`, `\/\u00E4"`, ``, `\`, `\"`, `\x"`, "\n\"", `";base64,1`} {
			f.Add([]byte(`{"ignition":{"version":"3.3.0"},` + start + `{"contents":"data:;base64,YWJj` + end + `}]}}`))
		}
	}
	f.Add([]byte(`{"storage":{"files":"data:;base64,YWJj"}}`))
	f.Add([]byte(`{"ignition":{"config":{"replace":{"source":"data:;base64,YWJj"}}}}`))
	f.Fuzz(func(t *testing.T, config []byte) {
		var whole ignitionConfig
		wholeErr := json.Unmarshal(config, &whole)
		header, err := parseIgnitionHeader(config)
		if wholeErr != nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		assert.Equal(t, whole.Ignition.Proxy, header.Proxy)
		assert.Equal(t, mergeableVersion.FindString(whole.Ignition.Version), mergeableVersion.FindString(header.Version))
		assert.Equal(t, whole.Ignition.Config.Replace.Source == "", header.Config.Replace.Source == "")
	})
}
