package coordinators

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

// inquiryTimeout bounds one round of questions, after which the coordinators are looked up again.
const inquiryTimeout = 5 * time.Second

// ask returns a verdict for each doubt. A log knows producer ids and not
// transactional ids, so the question goes to every coordinator, and a producer is
// unknown only if they all say so.
func (r *Reconciler) ask(ctx context.Context, doubts []doubt, resolve bool) []txn.Verdict {
	verdicts := make([]txn.Verdict, len(doubts))
	topic := r.host.view.image().Topic(protocol.TransactionStateTopic)
	if topic == nil || len(doubts) == 0 {
		return verdicts
	}
	inquiry := peer.Inquiry{Resolve: resolve}
	for _, d := range doubts {
		inquiry.Open = append(inquiry.Open, d.Open)
	}
	brokers, unsearched := map[int32]bool{}, map[int32]bool{}
	for index, partition := range topic.Partitions {
		brokers[partition.Leader], unsearched[int32(index)] = true, true
	}
	delete(brokers, metadata.NoLeader)

	ctx, cancel := context.WithTimeout(ctx, inquiryTimeout)
	answers, awaited := make(chan coordinator.Verdicts, len(brokers)), len(brokers)
	for broker := range brokers {
		go func() { answers <- r.askBroker(ctx, broker, inquiry) }()
	}
	defer cancel()
	for ; awaited > 0; awaited-- {
		answer := <-answers
		for _, index := range answer.Searched {
			delete(unsearched, index)
		}
		for i, verdict := range answer.Verdicts {
			// A coordinator that has been replaced may answer too, and the cautious answer wins.
			if verdict.Outcome != txn.Unknown && verdicts[i].Outcome != txn.Live {
				verdicts[i] = verdict
			}
		}
		if !slices.Contains(verdicts, txn.Verdict{Outcome: txn.Unknown}) {
			cancel() // so that a broker that is down holds up only its own transactions
		}
	}
	for i := range verdicts {
		if verdicts[i].Outcome == txn.Unknown && len(unsearched) > 0 {
			verdicts[i].Outcome = txn.Undecided
		}
	}
	return verdicts
}

// askBroker returns nothing if the broker gives no sound answer.
func (r *Reconciler) askBroker(ctx context.Context, broker int32, inquiry peer.Inquiry) coordinator.Verdicts {
	if broker == r.options.NodeID {
		return r.Answer(ctx, inquiry)
	}
	request := kmsg.NewPtrDescribeTransactionsRequest()
	inquiry.AddTo(request)
	response, err := r.options.Peers.Request(ctx, broker, request)
	if err != nil {
		return coordinator.Verdicts{}
	}
	answer, err := peer.ReadVerdicts(response.(*kmsg.DescribeTransactionsResponse))
	if err != nil || answer == nil || len(answer.Verdicts) != len(inquiry.Open) {
		return coordinator.Verdicts{}
	}
	return *answer
}

// Answer gives the verdicts of this broker's coordinator.
func (r *Reconciler) Answer(ctx context.Context, inquiry peer.Inquiry) coordinator.Verdicts {
	if !inquiry.Resolve {
		return r.host.InquireTransactions(inquiry.Open)
	}
	// A leader that has been replaced misses markers, and must not have producers fenced for that.
	image := r.host.view.image()
	if slices.ContainsFunc(inquiry.Open, func(open txn.Open) bool {
		partition := image.Topic(open.Partition.Topic).Partition(open.Partition.Partition)
		return partition != nil && partition.LeaderEpoch > open.LeaderEpoch
	}) {
		return coordinator.Verdicts{}
	}
	return r.host.ResolveTransactions(ctx, inquiry.Open)
}
