package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/visible"
	"github.com/bootstore/bootstore/storage"
)

func TestTheCostOfABootCoversItsJSON(t *testing.T) {
	for _, character := range []string{"a", "\x01", "\x7f", "\u009b", "\U000e0041"} {
		output := strings.Repeat(character, storage.MaxBootOutput/len(character))
		reply := &bootstorev1.ListBootsResponse{Boots: []*bootstorev1.Boot{{Output: output}}}
		encoded, err := protojson.Marshal(reply)
		require.NoError(t, err)
		held := int64(len(encoded) + len(visible.JSON(encoded)))
		assert.GreaterOrEqual(t, bootCost+escapeCost(reply), held, "%q", character)
	}
}
