package coordinator

import (
	"context"
	"slices"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/txn"
)

// Verdicts are one broker's answers about open transactions, in their order.
type Verdicts struct {
	Verdicts []txn.Verdict
	// Searched holds the partitions of __transaction_state that an unknown producer id is not in.
	Searched []int32
}

// InquireTransactions says which open transactions are live. It waits for nothing.
func (c *Coordinator) InquireTransactions(open []txn.Open) Verdicts {
	answer := Verdicts{Verdicts: make([]txn.Verdict, len(open))}
	for _, partition := range c.transactions.Partitions() {
		_, err := c.transactions.TryBegin(partition, func(state *txn.State) error {
			for i := range open {
				if verdict := state.Inquire(&open[i]); verdict.Outcome != txn.Unknown {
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
func (c *Coordinator) ResolveTransactions(ctx context.Context, open []txn.Open) Verdicts {
	answer := Verdicts{Verdicts: make([]txn.Verdict, len(open))}
	anyUnknown := slices.Contains(c.InquireTransactions(open).Verdicts, txn.Verdict{Outcome: txn.Unknown})
	type ruling struct {
		partition int32
		verdicts  map[int]txn.Verdict
		commit    shard.Commit
	}
	var rulings []ruling
	// A shard that is loading must not hold up the answers of the others.
	for _, partition := range c.transactions.Partitions() {
		verdicts := map[int]txn.Verdict{}
		commit, err := c.transactions.TryBegin(partition, func(state *txn.State) error {
			for i := range open {
				if verdict, err := state.Resolve(&open[i]); err != nil {
					return err
				} else if verdict.Outcome != txn.Unknown {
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
