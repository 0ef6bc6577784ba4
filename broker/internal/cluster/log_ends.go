package cluster

import (
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/link"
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
func (n *Node) reportLogEnds(tried func()) {
	var told *link.Line
	var known map[logState]bool
	for n.ctx.Err() == nil {
		image, imageChanged := n.published.Watch()
		line, lineChanged := n.line.Watch()
		var again <-chan time.Time
		if line != nil && image.Index() > 0 {
			ends, complete := n.options.LogEnds()
			news, all := false, make(map[logState]bool, len(ends))
			for _, end := range ends {
				state := logState{end.TopicID, end.Partition, end.PartitionEpoch, end.Offline}
				news, all[state] = news || line != told || !known[state], true
			}
			if news {
				if _, err := active.ReportLogEnds.Call(n.ctx, line, active.LogEnds{BrokerEpoch: n.BrokerEpoch(), Ends: ends}); err == nil {
					told, known = line, all
				} else {
					complete = false
				}
			}
			if !complete {
				again = time.After(n.heartbeatInterval())
			}
			tried()
		}
		select {
		case <-imageChanged:
		case <-lineChanged:
		case <-again:
		case <-n.ctx.Done():
		}
	}
}
