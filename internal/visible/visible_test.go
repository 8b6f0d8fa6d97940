package visible_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/visible"
)

const untrusted = "é '\"$(id)\r\n\x1b[2J\x7f\u009b\u202e\U000e0041"

func TestALineShowsEveryCharacter(t *testing.T) {
	assert.Equal(t, `é '"$(id)\r\n\x1b[2J\x7f\u009b\u202e\U000e0041`, visible.Line(untrusted))
}

func TestJSONShowsEveryCharacterAndKeepsItsMeaning(t *testing.T) {
	encoded, err := json.MarshalIndent([]string{untrusted}, "", "")
	require.NoError(t, err)
	escaped := visible.JSON(encoded)
	assert.Equal(t, "[\n"+`"é '\"$(id)\r\n\u001b[2J\u007f\u009b\u202e\udb40\udc41"`+"\n]", string(escaped))
	assert.JSONEq(t, string(encoded), string(escaped))
}
