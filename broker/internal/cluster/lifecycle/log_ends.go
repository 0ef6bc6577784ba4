package lifecycle

import (
	"context"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/protocol"
)

// logState is what makes a report on a log news. Its end does not: that stands
// still without a leader, and a leader need give it only once in each state.
type logState struct {
	topicID                   protocol.UUID
	partition, partitionEpoch int32
	offline                   bool
}

// reportLogEnds tells each active controller in turn where the logs end that it waits
// to hear of. None of them keeps that beyond its term. tried is called after each attempt.
func (b *Broker) reportLogEnds(ctx context.Context, tried func()) {
	var told *link.Client
	var known map[logState]bool
	for ctx.Err() == nil {
		image, imageChanged := b.options.Publisher.Watch()
		client, clientChanged := b.options.Session.Watch()
		var again <-chan time.Time
		if client != nil && image.Index() > 0 {
			ends, complete := b.options.LogEnds()
			news, all := false, make(map[logState]bool, len(ends))
			for _, end := range ends {
				state := logState{end.TopicID, end.Partition, end.PartitionEpoch, end.Offline}
				news, all[state] = news || client != told || !known[state], true
			}
			if news {
				if _, err := active.ReportLogEnds.Call(ctx, client, active.LogEnds{BrokerEpoch: b.BrokerEpoch(), Ends: ends}); err == nil {
					told, known = client, all
				} else {
					complete = false
				}
			}
			if !complete {
				again = time.After(b.options.Session.HeartbeatInterval())
			}
			tried()
		}
		select {
		case <-imageChanged:
		case <-clientChanged:
		case <-again:
		case <-ctx.Done():
		}
	}
}
