package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are wrapped by the errors that say why a transaction has nothing to abort.
var (
	ErrStillRunning = errors.New("is not hanging")
	ErrDecided      = errors.New("is already decided")
	ErrNotOpen      = errors.New("has no hanging transaction, so nothing was aborted")
)

// HangingOf is [Hanging] for one producer. If it finds nothing, its error says why.
func HangingOf(ctx context.Context, client *kgo.Client, t kadm.DescribedTransaction, partitions kadm.TopicsSet) ([]kadm.DescribedProducer, error) {
	hanging, incomplete := Hanging(ctx, client, partitions)
	switch hanging = slices.DeleteFunc(hanging, func(p kadm.DescribedProducer) bool { return p.ProducerID != t.ProducerID }); {
	case len(hanging) > 0:
		return hanging, incomplete
	case t.State == "Ongoing":
		return nil, fmt.Errorf("transaction %s %w: its coordinator still runs it, and aborts it once it has been open for %s",
			t.TxnID, ErrStillRunning, time.Duration(t.TimeoutMillis)*time.Millisecond)
	case IsRunning(t):
		return nil, fmt.Errorf("transaction %s %w (%s), and its coordinator is writing the markers", t.TxnID, ErrDecided, t.State)
	}
	return nil, cmp.Or(incomplete, fmt.Errorf("producer %d %w", t.ProducerID, ErrNotOpen))
}

// AbortHanging writes the abort marker that a transaction from Hanging lacks.
func AbortHanging(ctx context.Context, client *kadm.Client, p kadm.DescribedProducer) error {
	// The coordinator's epoch is -1 in a partition that has had no marker of this producer.
	marker := kadm.TxnMarkers{ProducerID: p.ProducerID, ProducerEpoch: p.ProducerEpoch, CoordinatorEpoch: max(p.CoordinatorEpoch, 0)}
	marker.Topics.Add(p.Topic, p.Partition)
	results, err := client.WriteTxnMarkers(ctx, marker)
	result, answered := results[p.ProducerID].Topics[p.Topic].Partitions[p.Partition]
	if err == nil && !answered {
		return errNoAnswer
	}
	return cmp.Or(err, result.Err)
}

// Fence does what a new producer with the same transactional id would: the coordinator
// aborts the open transaction in all its partitions, and refuses the old producer from then on.
func Fence(ctx context.Context, client *kgo.Client, t kadm.DescribedTransaction) error {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &t.TxnID, t.TimeoutMillis
	for {
		response, err := request.RequestWith(ctx, client)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if !errors.Is(err, kerr.ConcurrentTransactions) { // the abort is under way
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the coordinator has not finished the abort: %w", ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}
