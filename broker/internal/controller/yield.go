package controller

import "github.com/klamm/klamm/broker/internal/metadata"

// Yield takes a broker whose disk hangs out of each ISR that has another member, and so
// replaces it as leader. Where it is alone it stays, since no other replica could serve more.
// Its logs are still trusted, and the leaders take it back once it fetches again.
func (c Controller) Yield(brokerID int32) []metadata.Record {
	d := c.begin()
	d.changeReplicasOn(brokerID, func(p *draft) {
		if others := without(p.ISR, brokerID); len(others) > 0 {
			p.ISR = others
		}
	})
	return d.finish()
}
