package storage

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/journal"
)

// failSegments has an operation fail on the segments of the fixture's own log.
func (f *fixture) failSegments(failing vfs.Op) {
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == failing && strings.Contains(path, testID.String()+"/") && strings.HasSuffix(path, format.LogSuffix) {
			return syscall.EIO
		}
		return nil
	})
}

func TestOfflineLogDoesNotPinTheJournal(t *testing.T) {
	t.Parallel()
	for _, replaced := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, neverFlushed())
			f.putDurably("a=1", "b=2")
			f.siblings(1)[0].putDurably("c=3")
			f.failSegments(vfs.OpSync)
			<-time.After(3 * journal.Lifetime)
			require.Len(t, f.journalPaths(), 1)
			require.Contains(t, f.journalPaths()[0], "klamm-journal.0.")

			expected := []string{"a=1", "b=2"}
			if replaced {
				f.fs.Intercept(nil)
				require.NoError(t, f.store.Delete(testID))
				var err error
				f.Log, err = f.store.Log(testID, f.topic)
				require.NoError(t, err)
				expected = []string{"d=4"}
				f.putDurably(expected...)
			}
			f.cutPower()
			require.Equal(t, expected, f.committedPairs())
			require.Empty(t, f.journalPaths())
		})
	}
}

func TestUnwritableSegmentKeepsOnlyItsOwnLogFromTheReplay(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed())
	f.putDurably("a=1", "b=2")
	sibling := f.siblings(1)[0]
	sibling.putDurably("c=3")
	for range 2 {
		f.become(f.fs.AfterPowerCut(nil))
		f.failSegments(vfs.OpWrite)
		f.options.FS = f.fs
		store, err := Open(f.options)
		require.NoError(t, err)
		_, err = store.Log(testID, f.topic)
		require.ErrorIs(t, err, kerr.KafkaStorageError)
		end, _, err := store.Remains(t.Context(), testID)
		require.NoError(t, err)
		require.EqualValues(t, 2, end)
		f.Log, err = store.Log(sibling.id, f.topic)
		require.NoError(t, err)
		require.Equal(t, []string{"first=v", "c=3"}, f.committedPairs())
	}
	f.cutPower()
	require.Equal(t, []string{"a=1", "b=2"}, f.committedPairs())
}
