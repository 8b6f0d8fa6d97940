//go:build integration

package terraform_test

import (
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/mail"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

var (
	cloudResource    = regexp.MustCompile(`(?ms)^resource "aws_.*?^}\n`)
	templateUserData = regexp.MustCompile(`(?m)^ +user_data += (.*)$`)
)

// recipeWorkspace has a recipe without the cloud's resources. An output stands in for the launch template.
func recipeWorkspace(t *testing.T, s *rig.Server, heading string) *workspace {
	recipe := rig.CodeBlocks(t, "recipes.md", heading, "hcl")[0]
	userData := templateUserData.FindStringSubmatch(cloudResource.FindString(recipe))
	require.NotNil(t, userData, "the recipe has no launch template")
	return newWorkspace(t, s, cloudResource.ReplaceAllString(recipe, "")+secretOutput("user_data", userData[1]))
}

// launchedWith returns the userData that a machine gets from the recipe's launch template.
func (w *workspace) launchedWith() string {
	userData, err := base64.StdEncoding.DecodeString(w.output("user_data"))
	require.NoError(w.t, err)
	assert.LessOrEqual(w.t, len(userData), awsLimit)
	return string(userData)
}

const awsLimit = 16 << 10

// tooLargeForAWS is a script that prints a line.
func tooLargeForAWS(line string) string {
	return script(line) + strings.Repeat("# padding\n", awsLimit/5)
}

func TestTheRecipeForALaunchTemplateBootsEachVersion(t *testing.T) {
	t.Parallel()
	w := recipeWorkspace(t, rig.StartServer(t), "AWS launch template")
	w.write("web.sh", tooLargeForAWS("first-secret"))
	w.apply()
	first := w.launchedWith()
	w.write("web.sh", tooLargeForAWS("second-secret"))
	w.apply()
	assert.Equal(t, "second-secret", boot(t, w.launchedWith()))
	assert.Equal(t, "first-secret", boot(t, first))
	assert.NotContains(t, w.read("terraform.tfstate"), "second-secret")
}

// partsOf returns the parts of a MIME message by their types.
func partsOf(t *testing.T, text string) map[string]string {
	message, err := mail.ReadMessage(strings.NewReader(text))
	require.NoError(t, err)
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	reader := multipart.NewReader(message.Body, parameters["boundary"])
	parts := map[string]string{}
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts
		}
		require.NoError(t, err)
		body, err := io.ReadAll(part)
		require.NoError(t, err)
		parts[part.Header.Get("Content-Type")] = string(body)
	}
}

func TestTheRecipeForEKSKeepsOnlyNodeadmsPartInline(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t)
	w := recipeWorkspace(t, s, "EKS node group")
	w.write("node.sh", strings.ReplaceAll(tooLargeForAWS("grüezi"), "\n", "\r\n"))
	assert.NotContains(t, w.apply(), "Warning")
	parts := partsOf(t, w.launchedWith())
	require.Len(t, parts, 2)
	assert.Contains(t, parts["application/node.eks.aws"], "\nkind: NodeConfig\nspec:\n  kubelet:\n")
	assert.Equal(t, "grüezi", boot(t, parts["text/x-shellscript"]))
	rig.Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, s.REST(http.MethodGet, "/v1/clusters/demo/pools/nodes/boots", "").Body, "BOOT_STATE_SUCCEEDED")
	})
}
