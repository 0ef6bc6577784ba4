package console

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// leaveBacklog gives a group 500 unread records in a topic of one partition, whose only replica is on a broker.
func (c *cluster) leaveBacklog(group, topic string, broker int32) {
	c.t.Helper()
	_, err := c.admin.CreateTopic(c.t.Context(), 1, 1, nil, topic)
	require.NoError(c.t, err)
	_, err = c.admin.AlterPartitionAssignments(c.t.Context(), kadm.AlterPartitionAssignmentsReq{topic: {0: {broker}}})
	require.NoError(c.t, err)
	c.awaitPartition(topic, 0, func(p kadm.PartitionDetail) bool { return slices.Equal(p.Replicas, []int32{broker}) })
	records := make([]*kgo.Record, 500)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic}
	}
	require.NoError(c.t, rig.Client(c.t, c.addrs).ProduceSync(c.t.Context(), records...).FirstErr())
	c.commitAtStart(group, topic)
}

func TestDeadBrokersLeaveTheLagUnknownAndAreNotUp(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.leaveBacklog("audit", "ledger", 3)
	b.visit("groups/audit")
	const past = `/Lag went from 500 records to %s/.test(document.querySelector('.chart')?.ariaLabel) && document.querySelector('.chart polyline').points.length > 3`
	b.until(fmt.Sprintf(past, "500") + ` && document.querySelector('.chart polyline').points.length > 8`)

	b.killBroker(3)
	b.neverBefore(pageSays("caught up"), fmt.Sprintf(past, "unknown")+" && "+pageSays("is offline, with no leader"))
	b.until(`![...document.querySelectorAll('.chart title')].some((title) => title.textContent.startsWith('0 '))`)
	b.shoot("group-offline")
	b.visit("groups", "1 partition offline", "unknown")
	b.shoot("groups-offline")

	b.killBroker(2)
	b.visit("brokers", "1 of 3")
	b.counts("td .badge.critical", 2)
	b.shoot("brokers-two-down")
	b.visit("doctor", "no-controller", "2 of 3 brokers are down")
	b.shoot("doctor-two-down")

	b.restartBroker(2)
	b.restartBroker(3)
	b.seesNo("no-controller")
	b.visit("groups/audit")
	b.until(fmt.Sprintf(past, "500") + ` && document.querySelectorAll('.chart polyline').length > 1`)
	b.shoot("group-after-outage")
}

func TestAHungBrokerHoldsNoPageUp(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("orders", 3)
	b.startProducer("orders", 50)
	b.startConsumer("billing", "orders", 100)
	b.leaveBacklog("audit", "ledger", 3)
	b.visit("brokers", "3 of 3")

	// With two hung there is no controller to fence them, so they stay the leaders to ask.
	resumeSecond, resumeThird := b.hangBroker(2), b.hangBroker(3)
	b.sees("1 of 3", "broker 3 did not answer")
	for route, status := range map[string]int{"brokers": 200, "topics": 200, "topics/ledger": 200, "groups": 200, "doctor": 200, "events": 200, "topics/ledger/records": 503} {
		// call gives up when a page would.
		answer := b.evaluate(fmt.Sprintf(`import('./console/api.js').then(({call}) => call(%q)).then(() => '200', (failure) => String(failure.status))`, route))
		require.Equal(t, fmt.Sprint(status), answer, route)
	}
	resumeSecond()
	resumeThird()
	b.sees("3 of 3")

	b.visit("groups/billing", "Rebalances")
	b.resizeTo(width, 400)
	resume := b.hangBroker(1)
	b.sees("The broker does not answer.", "This is how things stood at")
	b.until(`(scrollTo(0, 1e4), scrollY > 0 && document.getElementById('trouble').getBoundingClientRect().top === 0)`)
	b.shoot("group-hung")
	resume()
	b.until(`document.getElementById('trouble').hidden && !document.body.classList.contains('stale')`)
	b.visit("brokers", "3 of 3")
}
