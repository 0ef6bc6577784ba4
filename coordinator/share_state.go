package coordinator

import (
	"cmp"
	"context"
	"time"

	"github.com/klamm/klamm/coordinator/internal/shard"
	"github.com/klamm/klamm/coordinator/internal/sharestate"
	"github.com/klamm/klamm/protocol"
)

type (
	// ShareKey names a share-partition: one group's view of one partition.
	ShareKey = sharestate.Key
	// ShareProgress is how far a group has come in a partition.
	ShareProgress = sharestate.Progress
	// ShareBatch is a run of offsets that have fared alike.
	ShareBatch = sharestate.Batch
	// ShareOperation is what a [ShareCommand] does.
	ShareOperation = sharestate.Operation
	// ShareCommand is one operation on the state of one share-partition.
	ShareCommand = sharestate.Command
	// ShareResult is the outcome of a [ShareCommand].
	ShareResult = sharestate.Result
)

// The operations on share state that a broker has use for.
const (
	// ShareClaim returns the state to a partition's leader, and fences those before it.
	ShareClaim = sharestate.Claim
	// ShareWrite merges a leader's changes into the state.
	ShareWrite = sharestate.Write
	// ShareSummarize returns the state without its batches. If there is none, its start offset is -1.
	ShareSummarize = sharestate.Summarize
)

// ShareCluster is what share groups need beyond their own log.
type ShareCluster interface {
	// Do takes each command to [Coordinator.DoShareCommands] on the broker that
	// leads its key, and returns their results in order. It gives up in bounded time.
	Do(context.Context, []ShareCommand) []ShareResult
}

func newShareStateSet(options Options) *shard.Set[*sharestate.State] {
	return shard.NewSet(shard.Options{
		Topic:         protocol.ShareGroupStateTopic,
		Logger:        options.Logger,
		CommitTimeout: func() time.Duration { return options.Broker.Settings().Duration("share.coordinator.write.timeout.ms") },
	}, func(s *shard.Shard) *sharestate.State { return sharestate.New(s, options.Broker) })
}

// DoShareCommands carries out commands whose keys this broker leads. All are
// appended before any is waited for.
func (c *Coordinator) DoShareCommands(ctx context.Context, commands []ShareCommand) []ShareResult {
	results, commits := make([]ShareResult, len(commands)), make([]shard.Commit, len(commands))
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
