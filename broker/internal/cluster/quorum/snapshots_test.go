package quorum

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func commitPastASnapshot(t *testing.T, leader *Quorum) {
	for i := range entriesPerSnapshot + 10 {
		require.NoError(t, createTopic(leader, fmt.Sprint("missed-", i)))
	}
	synctest.Wait()
}

func TestMemberBehindTheTrimmedLogIsSentASnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		leader, away := g.members[0], g.members[2]
		require.NoError(t, createTopic(leader, "seen"))
		synctest.Wait()
		seen, reached := away.options.Loader.Image(), away.lastIndex.Load()
		require.NotNil(t, seen.Topic("seen"))
		g.stop[2]()

		commitPastASnapshot(t, leader)
		oldest, err := leader.log.Storage().FirstIndex()
		require.NoError(t, err)
		require.Greater(t, oldest, reached+1, "the leader no longer has the entries that it needs")
		<-time.After(time.Minute)

		want, returned := leader.options.Loader.Image(), g.open(t, 2, g.disks[2]).options.Loader
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, returned.Reach(ctx, want.Index()))
		require.Empty(t, metadata.Diff(want, returned.Image()).Topics)
		change, _, err := returned.Since(seen)
		require.NoError(t, err)
		require.True(t, change.ViaSnapshot)

		g.stop[1]()
		require.NoError(t, createTopic(leader, "with-its-vote"))
		g.stop[2]()
		require.True(t, hasTopic(g.open(t, 2, g.disks[2].AfterPowerCut(nil)), "missed-500"))
	})
}

func TestMemberAddedAfterTheLastSnapshotCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLone(t, time.Hour)
		commitPastASnapshot(t, g.members[0])
		added := g.enlist(t, 1, false)
		require.True(t, hasTopic(added, "missed-0"))
		require.Equal(t, g.members[0].Members(), added.Members())
	})
}
