package coordinator

import (
	"context"
	"slices"

	"github.com/klamm/klamm/coordinator/internal/shard"
	"github.com/klamm/klamm/coordinator/internal/txn"
)

type (
	// OpenTransaction is one that a partition's log has records of, and no marker.
	OpenTransaction = txn.Open
	// Verdict is a coordinator's answer about an open transaction.
	Verdict = txn.Verdict
)

// The outcomes that a [Verdict] can have.
const (
	// VerdictUnknown says that no shard that was searched has the producer id.
	VerdictUnknown = txn.Unknown
	// VerdictUndecided says that the question must be asked again.
	VerdictUndecided = txn.Undecided
	// VerdictLive says that the coordinator is going to end the transaction.
	VerdictLive = txn.Live
	// VerdictOrphaned says that it is not, unless it just has.
	VerdictOrphaned = txn.Orphaned
	// VerdictCommit has the partition's leader write a commit marker.
	VerdictCommit = txn.Commit
	// VerdictAbort has it write an abort marker.
	VerdictAbort = txn.Abort
)

// Verdicts are one broker's answers about open transactions, in their order.
type Verdicts struct {
	Verdicts []Verdict
	// Searched holds the partitions of __transaction_state that an unknown producer id is not in.
	Searched []int32
}

// InquireTransactions says which open transactions are live. It waits for nothing.
func (c *Coordinator) InquireTransactions(open []OpenTransaction) Verdicts {
	answer := Verdicts{Verdicts: make([]Verdict, len(open))}
	for _, partition := range c.transactions.Partitions() {
		_, err := c.beginIfLoaded(partition, func(state *txn.State) error {
			for i := range open {
				if verdict := state.Inquire(&open[i]); verdict.Outcome != VerdictUnknown {
					answer.Verdicts[i] = verdict
				}
			}
			return nil
		})
		if err == nil {
			answer.Searched = append(answer.Searched, partition)
		}
	}
	return answer
}

// ResolveTransactions gives the outcome of transactions that were not live, and
// were still open after InquireTransactions had said so. It fences a producer
// that could otherwise commit the rest of one that is aborted.
func (c *Coordinator) ResolveTransactions(ctx context.Context, open []OpenTransaction) Verdicts {
	answer := Verdicts{Verdicts: make([]Verdict, len(open))}
	anyUnknown := slices.Contains(c.InquireTransactions(open).Verdicts, Verdict{Outcome: VerdictUnknown})
	type ruling struct {
		partition int32
		verdicts  map[int]Verdict
		commit    shard.Commit
	}
	var rulings []ruling
	for _, partition := range c.transactions.Partitions() {
		verdicts := map[int]Verdict{}
		commit, err := c.beginIfLoaded(partition, func(state *txn.State) error {
			for i := range open {
				if verdict, err := state.Resolve(&open[i]); err != nil {
					return err
				} else if verdict.Outcome != VerdictUnknown {
					verdicts[i] = verdict
				}
			}
			if !anyUnknown && len(verdicts) == 0 {
				return nil
			}
			return state.ProveLeadership()
		})
		if err == nil && (anyUnknown || len(verdicts) > 0) {
			rulings = append(rulings, ruling{partition, verdicts, commit})
		}
	}
	for _, r := range rulings {
		if r.commit.Wait(ctx) != nil || len(r.verdicts) > 0 && c.syncTransactionLog(r.partition) != nil {
			continue
		}
		answer.Searched = append(answer.Searched, r.partition)
		for i, verdict := range r.verdicts {
			answer.Verdicts[i] = verdict
		}
	}
	return answer
}

// beginIfLoaded keeps a shard that is loading from holding up the answers of the others.
func (c *Coordinator) beginIfLoaded(partition int32, operation func(*txn.State) error) (shard.Commit, error) {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	return c.transactions.Begin(impatient, partition, operation)
}
