package quorum

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func TestMemberBehindTheTrimmedLogIsSentASnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		leader, away := g.members[0], g.members[2]
		createTopic := func(name string) {
			record := &metadata.TopicRecord{Name: name, ID: protocol.NewUUID()}
			require.NoError(t, leader.Commit(leader.options.Loader.Image().Index(), metadata.Encode([]metadata.Record{record})))
			synctest.Wait()
		}
		createTopic("seen")
		seen, reached := away.options.Loader.Image(), away.raft.LastIndex()
		require.NotNil(t, seen.Topic("seen"))
		g.stop[2]()

		// Each commit takes two entries.
		for i := range entriesPerSnapshot/2 + 10 {
			createTopic(fmt.Sprint("missed-", i))
		}
		oldest, err := leader.store.FirstIndex()
		require.NoError(t, err)
		require.Greater(t, oldest, reached+1, "the leader no longer has the entries that it needs")

		g.open(t, 2, away.options.Dir, time.Second)
		want, returned := leader.options.Loader.Image(), g.members[2].options.Loader
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, returned.Reach(ctx, want.Index()))
		require.Empty(t, metadata.Diff(want, returned.Image()).Topics)
		change, _, err := returned.Since(seen)
		require.NoError(t, err)
		require.True(t, change.ViaSnapshot)

		g.stop[1]()
		createTopic("with-its-vote")
	})
}
