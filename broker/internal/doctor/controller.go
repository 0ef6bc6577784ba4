package doctor

import (
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func (e *examination) checkController() {
	if !e.Survey.NoController || !e.maySeeCluster() {
		return
	}
	var down []int32
	brokers := e.Image.Brokers()
	for _, broker := range brokers {
		if e.Survey.IsDown(broker) {
			down = append(down, broker.ID)
		}
	}
	evidence := "no active controller can be reached, so no leader is elected, no ISR shrinks and no topic can be changed"
	if len(down) > 0 {
		evidence = fmt.Sprintf("%d of %d brokers are down, %v, and %s", len(down), len(brokers), down, evidence)
	}
	e.find(Finding{
		Kind: NoController, Severity: Critical, Evidence: evidence,
		Advice: "Start nodes until most of the controllers are running. If they are, check the network between them and the broker that gave this report.",
	})
}

// actual returns a partition as a controller would have left it, had there been one to fence the silent brokers.
func (e *examination) actual(p *metadata.Partition) *metadata.Partition {
	if !e.Survey.NoController {
		return p
	}
	actual := *p
	actual.ISR = slices.DeleteFunc(slices.Clone(p.ISR), func(id int32) bool { return slices.Contains(e.Survey.Silent, id) })
	if e.Survey.IsOffline(p) {
		actual.Leader = metadata.NoLeader
	}
	return &actual
}
