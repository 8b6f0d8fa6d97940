package userdata_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/test/fleet"
)

// BenchmarkCheck gives the time for one pool of a batch.
func BenchmarkCheck(b *testing.B) {
	for _, shape := range fleet.Shapes {
		pools := fleet.New(shape, 1000, 1)
		b.Run(string(shape), func(b *testing.B) {
			b.ReportAllocs()
			var checker userdata.Checker
			for i := 0; b.Loop(); i++ {
				_, err := checker.Clean(pools[i%len(pools)].Data, nil)
				require.NoError(b, err)
			}
		})
	}
}
