package admission_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/server/internal/admission"
)

// pieceSizes is a writer that notes the size of each write.
type pieceSizes []int

func (p *pieceSizes) Write(data []byte) (int, error) {
	*p = append(*p, len(data))
	return len(data), nil
}

func TestAPeerMakesProgressWithEachChunkHoweverTheReplyIsCut(t *testing.T) {
	withBudget(t, func(b budgetTest) {
		var sizes pieceSizes
		w := b.open(machines).Writer(&sizes)
		for _, size := range []int{admission.Chunk - 1, 2 * admission.Chunk} {
			written, err := w.Write(make([]byte, size))
			require.NoError(b, err)
			require.Equal(b, size, written)
		}
		assert.Equal(b, pieceSizes{admission.Chunk - 1, 1, admission.Chunk, admission.Chunk - 1}, sizes)
	})
}
