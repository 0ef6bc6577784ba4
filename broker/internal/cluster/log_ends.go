package cluster

import (
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// reportLogEnds tells each active controller in turn where this broker's logs of
// contested partitions end. None of them keeps that beyond its term.
func (n *Node) reportLogEnds() {
	var told *link.Line
	var known map[metadata.LogEnd]bool
	for n.ctx.Err() == nil {
		image, imageChanged := n.published.Watch()
		line, lineChanged := n.line.Watch()
		var again <-chan time.Time
		if line != nil && image.Index() > 0 {
			ends, complete := n.options.LogEnds()
			news, all := false, make(map[metadata.LogEnd]bool, len(ends))
			for _, end := range ends {
				news, all[end] = news || line != told || !known[end], true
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
		}
		select {
		case <-imageChanged:
		case <-lineChanged:
		case <-again:
		case <-n.ctx.Done():
		}
	}
}
