package storage

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCleanerThreadsShareTheMemoryAndTheBytesPerSecond(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		first := newFixture(t, compacting(), func(o *Options) { o.CleanerThreads, o.CleanerBufferBytes, o.CleanerBytesPerSecond = 2, 1<<20, 70 })
		logs := []*fixture{first}
		for partition := range int32(2) {
			id, other := testID, *first
			id.Partition = partition
			var err error
			other.Log, err = first.store.Log(id, compacting())
			require.NoError(t, err)
			logs = append(logs, &other)
		}
		for _, f := range logs {
			f.put("k=1", "k=2")
			f.rollNow()
		}

		began := time.Now()
		var pass sync.WaitGroup
		pass.Go(first.store.compactLogs)
		synctest.Wait()
		var waiting []*fixture
		for _, f := range logs {
			if f.upkeepMu.TryLock() {
				f.upkeepMu.Unlock()
				waiting = append(waiting, f)
			}
		}
		require.Len(t, waiting, 1, "two of the three logs are being compacted")
		assert.EqualValues(t, 1<<19, first.store.roundBufferBytes())

		pass.Wait()
		assert.GreaterOrEqual(t, time.Since(began), 15*time.Second, "alone, each log takes 5 s")
		for _, f := range logs {
			assert.Equal(t, []string{"k=2"}, f.pairs())
		}
	})
}
