package coordinator

import (
	"cmp"
	"context"
	"time"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// ShareCluster is what share groups need beyond their own log.
type ShareCluster interface {
	// Do takes each command to [Coordinator.DoShareCommands] on the broker that
	// leads its key, and returns their results in order. It gives up in bounded time.
	Do(context.Context, []sharestate.Command) []sharestate.Result
}

func newShareStateSet(options Options) *shard.Set[*sharestate.State] {
	return shard.NewSet(shard.Options{
		Topic:         protocol.ShareGroupStateTopic,
		Logger:        options.Logger,
		CommitTimeout: func() time.Duration { return setting.ShareCoordinatorWriteTimeoutMs.Get(options.Broker.Settings()) },
	}, func(s *shard.Shard) *sharestate.State { return sharestate.New(s, options.Broker) })
}

// DoShareCommands carries out commands whose keys this broker leads. All are
// appended before any is waited for.
func (c *Coordinator) DoShareCommands(ctx context.Context, commands []sharestate.Command) []sharestate.Result {
	results, commits := make([]sharestate.Result, len(commands)), make([]shard.Commit, len(commands))
	for i, command := range commands {
		partition, err := c.partitionOf(protocol.ShareGroupStateTopic, command.String())
		if err == nil {
			commits[i], err = c.shareStates.Begin(ctx, partition, func(state *sharestate.State) (err error) {
				results[i].Progress, err = state.Do(command)
				return err
			})
		}
		results[i].Err = err
	}
	for i, commit := range commits {
		results[i].Err = cmp.Or(commit.Wait(ctx), results[i].Err)
	}
	return results
}
