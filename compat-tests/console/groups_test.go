package console

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// commitAtStart puts a group at offset 0 in the first partition of some topics.
func (c *cluster) commitAtStart(group string, topics ...string) {
	c.t.Helper()
	var start kadm.Offsets
	for _, topic := range topics {
		start.AddOffset(topic, 0, 0, -1)
	}
	require.NoError(c.t, c.admin.CommitAllOffsets(c.t.Context(), group, start))
}

func (c *cluster) groupNames() []string {
	c.t.Helper()
	listed, err := c.admin.ListGroups(c.t.Context())
	require.NoError(c.t, err)
	return listed.Groups()
}

func (b *tab) deleteGroup() {
	b.t.Helper()
	b.press("Delete")
	b.sees("for good")
	b.press("Delete")
}

func TestAResetOfALiveTopicAppliesWhatWasPreviewed(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("orders", 2)
	b.createTopic("refunds", 1)
	b.startProducer("orders", 100)
	b.commitAtStart("billing", "orders", "refunds")
	b.visit("groups/billing", "no-consumers")
	b.press("Reset offsets")
	b.keys("\r")
	b.sees("Complete the form")
	b.fill("to", "The e")
	b.sees("orders-0", "orders-1", "refunds-0")
	b.keys("\r")
	b.until(`/orders-1\s+no commit\s+[\d,]+\s+skips \d/.test(document.querySelector('dialog').innerText)`)
	b.shoot("form-reset-all")
	previewed := b.evaluate(`[...document.querySelectorAll('dialog td:nth-child(3)')].map((td) => td.textContent.replaceAll(',', '')).join(' ')`)
	skips := b.evaluate(`/skips [\d,]+ records/.exec(document.querySelector('dialog').innerText)[0]`)

	b.moveLeader("orders", 0)
	require.Eventually(t, func() bool {
		ends, err := b.admin.ListEndOffsets(t.Context(), "orders")
		var shown int64
		_, _ = fmt.Sscan(previewed, &shown)
		return err == nil && ends["orders"][0].Offset > shown+100
	}, *patience, 100*time.Millisecond)
	committed, err := b.admin.FetchOffsets(t.Context(), "billing")
	require.NoError(t, err)
	require.Len(t, committed["orders"], 1, "Enter has moved nothing")
	b.press("Reset")
	b.sees("Reset 3 partitions of 2 topics", skips)
	committed, err = b.admin.FetchOffsets(t.Context(), "billing")
	require.NoError(t, err)
	require.Equal(t, previewed, fmt.Sprint(committed["orders"][0].At, committed["orders"][1].At, committed["refunds"][0].At))
	b.press("Done")

	b.press("Reset offsets")
	b.fill("to", "The o")
	b.sees("refunds-0")
	b.commitAtStart("billing", "orders")
	b.press("Reset")
	b.sees("the preview is out of date")
	deleted, err := b.admin.DeleteGroup(t.Context(), "billing")
	require.NoError(t, err)
	require.NoError(t, deleted.Err)
	b.press("Reset")
	b.sees(`no group "billing"`, "There is no such group")
	b.press("Cancel")
	b.seesNo("Reset offsets")
	b.shoot("group-gone")
	require.Empty(t, b.groupNames())
}

func TestGroupsOfAnyNameOpenResetAndAreDeletedByWhoMay(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, secured)
	c.createTopic("orders", 1)
	c.startProducer("orders", 20)
	c.allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationRead)
	names := []string{"/", ".", ".."}
	for _, name := range names {
		c.commitAtStart(name, "orders")
		c.allow(kmsg.ACLResourceTypeGroup, name, kmsg.ACLOperationRead)
	}
	b := c.open(1, "visitor")
	for _, name := range names {
		b.visit("groups", "with findings")
		b.press(name)
		b.sees("A classic group")
		b.press("Reset offsets")
		b.fill("to", "The e")
		b.sees("orders-0")
		b.press("Reset")
		b.sees("Reset 1 partition of orders")
		b.press("Done")
		b.deleteGroup()
		b.sees("without the right DELETE")
		c.allow(kmsg.ACLResourceTypeGroup, name, kmsg.ACLOperationDelete)
		b.press("Delete")
		b.sees("Deleted " + name)
		require.NotContains(t, c.groupNames(), name)
	}
	b.sees("no groups yet")
}

func TestEveryTypeOfGroupOpensAndIsDeleted(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("streams", 2)
	b.startProducer("streams", 20)
	for kind, options := range map[string][]kgo.Opt{
		"classic": {kgo.ConsumerGroup("classic")}, "consumer": {kgo.ConsumerGroup("consumer"), kgo.ServerSideBalancer()}, "share": {kgo.ShareGroup("share")},
	} {
		member := rig.Client(t, b.addrs, append(options, kgo.ConsumeTopics("streams"))...)
		require.NoError(t, member.PollRecords(t.Context(), 1).Err())
		b.visit("groups/"+kind, "A "+kind+" group with 1 member", "streams: 0, 1")
		b.shoot("group-" + kind)
		b.deleteGroup()
		b.sees("has members")
		b.shoot("form-delete-group")
		member.Close()
		b.sees("with 0 members")
		b.press("Delete")
		b.sees("Deleted " + kind)
	}
	rig.NewStreamsMember(t, "streams", "thread").Join(b.Nodes[0], rig.Client(t, b.addrs))
	b.visit("groups/streams", "A streams group with 1 member", "streams-by-key-repartition")
	b.shoot("group-streams")
	b.press("Evict")
	b.sees("Evict this member?")
	b.press("Evict")
	b.sees("with 0 members")
	b.counts("dialog", 0)
	b.deleteGroup()
	b.sees("Deleted streams")
	require.Empty(t, b.groupNames())
}

func TestThousandsOfGroupsWithFindingsAreListedAPageAtATime(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.leaveBacklog("worker-0", "orders", 2)
	var committing errgroup.Group
	committing.SetLimit(100)
	for i := range 5000 {
		committing.Go(func() error {
			return b.admin.CommitAllOffsets(t.Context(), fmt.Sprint("worker-", i), kadm.Offsets{"orders": {0: {Topic: "orders", LeaderEpoch: -1}}})
		})
	}
	require.NoError(t, committing.Wait())
	b.visit("groups", "5,000 groups, 5,000 with findings", "1 to 100 of 5,000")
	b.counts("tbody tr", 100)
	t.Log("the list took", b.evaluate(`String(Math.round(performance.getEntriesByType('resource').at(-1).duration))`), "ms")
	b.search("worker-4999")
	b.counts("tbody tr", 1)
	b.press("worker-4999")
	b.sees("backlog of 500 records")
}
