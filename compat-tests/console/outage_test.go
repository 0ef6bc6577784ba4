package console

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAUserWithFewRightsFollowsATopicThroughAMoveAHangAndAKill(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, secured)
	c.createTopic("orders", 1)
	c.createTopic("salaries", 1)
	c.allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationRead)
	stop := c.startProducer("orders", 20)
	b := c.open(1, "visitor")
	b.sees("orders")
	b.seesNo("salaries")

	c.moveLeader("orders", 0)
	resume := c.hangBroker(2)
	b.visit("brokers", "2 of 3")
	resume()
	b.sees("3 of 3")
	c.killBroker(3)
	b.sees("2 of 3")
	b.shoot("outage-brokers")
	c.restartBroker(3)
	b.sees("3 of 3")
	b.visit("topics/orders", fmt.Sprint("order-", stop()-1))
}
