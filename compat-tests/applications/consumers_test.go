package applications

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// members is a running Members.java.
type members struct {
	*rig.Process
	t     *testing.T
	input io.Writer
}

func startMembers(t *testing.T, cluster *rig.Cluster, group string) members {
	cmd := rig.Java(programs(t), logWarnings, "Members", cluster.Bootstrap(), group)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	return members{Process: rig.Start(t, "the members", cmd), t: t, input: input}
}

func (m members) tell(words ...any) {
	_, err := fmt.Fprintln(m.input, words...)
	require.NoError(m.t, err)
}

func (m members) stop(names ...string) {
	for _, name := range names {
		m.tell("stop", name)
		m.Await(name+" to close", func() bool { return slices.Contains(m.said("closed"), name) })
	}
}

// said returns, sorted, the rest of each line of output that begins with a word.
func (m members) said(word string) []string {
	var found []string
	for line := range strings.Lines(m.Log()) {
		if rest, ok := strings.CutPrefix(line, word+" "); ok {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	slices.Sort(found)
	return found
}

func TestJavaGroupMovesToTheConsumerProtocolAndBack(t *testing.T) {
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3, Settings: map[string]string{
		"group.consumer.min.heartbeat.interval.ms": "500", "group.consumer.heartbeat.interval.ms": "500",
	}})
	c := topicsOf(t, cluster)
	c.create(6, "events")
	group := startMembers(t, cluster, "readers")
	var sent []string
	pass := func(topic string) {
		values := numbered("event", len(sent), 300)
		sent = append(sent, values...)
		c.produceValues(topic, values)
		group.Await("the group to commit "+topic, func() bool { return c.caughtUp("readers", topic) })
	}
	awaitHoldings := func(want ...int) {
		group.Await(fmt.Sprint("a stable group whose members hold ", want), func() bool {
			described, err := c.DescribeConsumerGroups(t.Context(), "readers")
			var held []int
			for _, member := range described["readers"].Members {
				count := 0
				member.Assignment.Each(func(string, int32) { count++ })
				held = append(held, count)
			}
			slices.Sort(held)
			return err == nil && described["readers"].State == "Stable" && slices.Equal(held, want)
		})
	}

	group.tell("start old classic events")
	pass("events")
	group.tell("start new consumer events")
	awaitHoldings(3, 3)
	pass("events")
	group.tell("start wide pattern events.*")
	awaitHoldings(2, 2, 2)
	c.create(3, "events-later")
	awaitHoldings(3, 3, 3)
	pass("events-later")

	group.stop("old")
	awaitHoldings(4, 5)
	c.coordinator("readers").Kill()
	pass("events")
	awaitHoldings(4, 5)

	group.stop("wide")
	group.tell("start last classic events")
	awaitHoldings(3, 3)
	group.stop("new")
	group.Await("a classic group", func() bool {
		described, err := c.DescribeGroups(t.Context(), "readers")
		return err == nil && described["readers"].State == "Stable" && len(described["readers"].Members) == 1
	})
	pass("events")
	group.stop("last")
	require.Equal(t, sent, group.said("read"))
}

func TestJavaShareConsumersDrainOnePartition(t *testing.T) {
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3, Settings: map[string]string{
		"group.share.min.heartbeat.interval.ms": "500", "group.share.heartbeat.interval.ms": "500",
	}})
	c := topicsOf(t, cluster)
	c.create(1, "jobs")
	configure := kmsg.NewPtrIncrementalAlterConfigsRequest()
	configure.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "workers",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	configured, err := configure.RequestWith(t.Context(), c.client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(configured.Resources[0].ErrorCode))

	group := startMembers(t, cluster, "workers")
	var want []string
	round := 0
	drain := func() {
		// Members.java decides a job's fate by its name. A poison job ends at the delivery limit.
		for kind, deliveries := range map[string]int{"accept": 1, "reject": 1, "slow": 1, "retry": 2, "poison": 5} {
			jobs := numbered(kind, round*20, 20)
			c.produceValues("jobs", jobs)
			for _, job := range jobs {
				for delivery := range deliveries {
					want = append(want, fmt.Sprint(job, " ", delivery+1))
				}
			}
		}
		round++
		slices.Sort(want)
		group.Await("every job to be settled", func() bool { return len(group.said("settled")) >= len(want) })
		require.Equal(t, want, group.said("settled"))
	}

	for _, name := range []string{"a", "b", "c"} {
		group.tell("start", name, "share jobs")
	}
	group.Await("all three to have had work", func() bool {
		drain()
		return len(slices.Compact(group.said("worker"))) == 3
	})

	described, err := c.ListTopics(t.Context(), "jobs")
	require.NoError(t, err)
	cluster.Nodes[described["jobs"].Partitions[0].Leader-1].Kill()
	drain()
	group.stop("a", "b", "c")
	require.Equal(t, want, group.said("settled"))
}
