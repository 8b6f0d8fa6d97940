package userdata

import (
	"bytes"
	"compress/gzip"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALargeParseWaitsForAnotherAndASmallOneDoesNot(t *testing.T) {
	large := make([]byte, maxSmallSize+1)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(large)
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	synctest.Test(t, func(t *testing.T) {
		queue := newParseQueue()
		leave := queue.enter(large)
		var finished atomic.Int32
		for range 2 * maxSmallParses {
			go func() {
				defer queue.enter(packed.Bytes())()
				finished.Add(1)
			}()
		}
		synctest.Wait()
		queue.enter([]byte("small"))()
		assert.Zero(t, finished.Load())
		leave()
		synctest.Wait()
		assert.EqualValues(t, 2*maxSmallParses, finished.Load())
	})
}
