package coordinator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

const (
	// markerPatience is how long a request waits for a transaction's markers.
	// They take about one round of replication, far less than a client would
	// back off for after CONCURRENT_TRANSACTIONS.
	markerPatience = 500 * time.Millisecond
	// disconnectPatience is how long an EndTxn that may be a late one waits to see its connection close.
	disconnectPatience = 300 * time.Millisecond
	// transactionCommitTimeout bounds the wait for the transaction log's high watermark.
	transactionCommitTimeout = 10 * time.Second
)

func newTransactionSet(options Options) *shard.Set[*txn.State] {
	pool := new(memory.Pool)
	return shard.NewSet(shard.Options{
		Topic:         protocol.TransactionStateTopic,
		Logger:        options.Logger,
		CommitTimeout: func() time.Duration { return transactionCommitTimeout },
	}, func(s *shard.Shard) *txn.State {
		state := txn.New(s, options.Broker, options.Transactions, options.Disks)
		state.OnAbort = options.OnAbort
		state.Memory.MoveTo(pool)
		return state
	})
}

// InitProducer gives a producer an epoch that fences every earlier instance,
// having aborted the transaction that was open.
func (c *Coordinator) InitProducer(ctx context.Context, request txn.Init) (txn.Producer, error) {
	producer, err := onTransaction(ctx, c, request.TransactionalID, func(state *txn.State, newID int64) (txn.Producer, error) {
		return state.Init(request, newID)
	})
	if err == nil {
		err = c.syncTransaction(request.TransactionalID)
	}
	return producer, err
}

// AddToTransaction puts partitions in a producer's transaction, and begins it if need be.
func (c *Coordinator) AddToTransaction(ctx context.Context, request txn.Partitions) error {
	_, err := onTransaction(ctx, c, request.TransactionalID, func(state *txn.State, _ int64) (struct{}, error) {
		return struct{}{}, state.Add(request)
	})
	if err == nil && !request.V2 {
		err = c.syncTransaction(request.TransactionalID)
	}
	return err
}

// VerifyInTransaction reports, for each partition, whether it is in the producer's open transaction.
func (c *Coordinator) VerifyInTransaction(ctx context.Context, request txn.Partitions) ([]bool, error) {
	return onTransaction(ctx, c, request.TransactionalID, func(state *txn.State, _ int64) ([]bool, error) {
		return state.Verify(request)
	})
}

// EndTransaction commits or aborts, and returns who the producer is from now on.
// The decision is final once it returns. Unless a partition is slow to take its
// marker, consumers can see the outcome by then too.
func (c *Coordinator) EndTransaction(ctx context.Context, request txn.End) (txn.Producer, error) {
	end := func(state *txn.State, newID int64) (txn.Ended, error) { return state.End(request, newID) }
	ended, err := onTransaction(ctx, c, request.TransactionalID, end)
	if errors.Is(err, txn.ErrConnectionInDoubt) {
		select {
		case <-time.After(disconnectPatience):
			ended, err = onTransaction(ctx, c, request.TransactionalID, end)
		case <-ctx.Done():
		}
	}
	if err == nil && !request.V2 {
		err = c.syncTransaction(request.TransactionalID)
	}
	if err == nil && ended.Completed != nil {
		awaitMarkers(ctx, ended.Completed, time.Now().Add(markerPatience))
	}
	return ended.Next, err
}

// DescribeTransaction returns the state of a transactional id.
func (c *Coordinator) DescribeTransaction(ctx context.Context, id string) (kmsg.DescribeTransactionsResponseTransactionState, error) {
	return onTransaction(ctx, c, id, func(state *txn.State, _ int64) (kmsg.DescribeTransactionsResponseTransactionState, error) {
		return state.Describe(id)
	})
}

// ListTransactions returns the ids that this broker coordinates and that pass
// the request's filters, in order, and the states in those that do not exist.
func (c *Coordinator) ListTransactions(ctx context.Context, request *kmsg.ListTransactionsRequest) (listed []kmsg.ListTransactionsResponseTransactionState, unknownStates []string, err error) {
	filter, unknownStates, err := txn.NewFilter(request)
	if err != nil {
		return nil, nil, err
	}
	for _, partition := range c.transactions.Partitions() {
		// A listing promises nothing, so it does not wait for writes to commit.
		_, err := c.transactions.Begin(ctx, partition, func(state *txn.State) error {
			listed = state.List(listed, filter)
			return nil
		})
		if err != nil && !errors.Is(err, kerr.NotCoordinator) {
			return nil, nil, err
		}
	}
	slices.SortFunc(listed, func(a, b kmsg.ListTransactionsResponseTransactionState) int {
		return cmp.Compare(a.TransactionalID, b.TransactionalID)
	})
	return listed, unknownStates, nil
}

// onTransaction runs an operation on an id's shard, again if it first needs a
// new producer id or the last transaction's markers. Even a refusal waits for
// what it saw to commit: PRODUCER_FENCED ends a producer for good.
func onTransaction[T any](ctx context.Context, c *Coordinator, id string, operation func(state *txn.State, newID int64) (T, error)) (T, error) {
	var result, none T
	if id == "" {
		return none, protocol.Errorf(kerr.InvalidRequest, "a transactional id cannot be empty")
	}
	partition, err := c.partitionOf(protocol.TransactionStateTopic, id)
	if err != nil {
		return none, err
	}
	newID, deadline := txn.NoID, time.Now().Add(markerPatience)
	for {
		commit, err := c.transactions.Begin(ctx, partition, func(state *txn.State) (err error) {
			result, err = operation(state, newID)
			return err
		})
		if errors.Is(err, txn.ErrNeedsID) {
			if newID, err = c.cluster.NextProducerID(ctx); err != nil {
				return none, protocol.Errorf(kerr.CoordinatorLoadInProgress, "no producer id is to be had yet: %s", err.Error())
			}
			continue
		}
		if busy, ok := errors.AsType[*txn.Busy](err); ok {
			if awaitMarkers(ctx, busy.Completed, deadline) {
				continue
			}
			return none, err
		}
		if err = cmp.Or(commit.Wait(ctx), err); err != nil {
			return none, err
		}
		return result, nil
	}
}

// syncTransaction puts an id's committed records on disk. [txn.Disks] says which need it.
func (c *Coordinator) syncTransaction(id string) error {
	partition, err := c.partitionOf(protocol.TransactionStateTopic, id)
	if err != nil {
		return err
	}
	return c.syncTransactionLog(partition)
}

func (c *Coordinator) syncTransactionLog(partition int32) error {
	if !c.disks.Volatile() {
		return nil
	}
	if err := c.disks.Sync(partition); err != nil {
		return protocol.Errorf(kerr.NotCoordinator, "this broker cannot sync the coordinator's log: %s", err.Error())
	}
	return nil
}

func awaitMarkers(ctx context.Context, completed <-chan struct{}, deadline time.Time) bool {
	patience := time.NewTimer(time.Until(deadline))
	defer patience.Stop()
	select {
	case <-completed:
		return true
	case <-patience.C:
		return false
	case <-ctx.Done():
		return false
	}
}
