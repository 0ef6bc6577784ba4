package console

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func (b *tab) seesFigure(label, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll('.figures dt')].some((e) => e.textContent === %q && e.nextSibling.textContent === %q)`, label, value))
}

func (c *cluster) settingOf(topic, name string) kadm.Config {
	c.t.Helper()
	described, err := c.admin.DescribeTopicConfigs(c.t.Context(), topic)
	require.NoError(c.t, err)
	return described[0].Configs[slices.IndexFunc(described[0].Configs, func(config kadm.Config) bool { return config.Key == name })]
}

func TestSettingsTakeUnitsAndWarnBeforeTheyDeleteRecords(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.press("Create topic")
	b.fill("name", "orders")
	b.put("settings", "retention.ms=30d\nretention.bytes = 10 GB")
	b.sees("retention.ms=2592000000 (30 days)", "retention.bytes=10000000000 (10 GB)")
	b.shoot("form-create-with-units")
	b.submitAndSee("Create", "Created orders")
	old := &kgo.Record{Topic: "orders", Timestamp: time.Now().Add(-48 * time.Hour)}
	require.NoError(t, rig.Client(t, b.addrs).ProduceSync(t.Context(), old, &kgo.Record{Topic: "orders"}).FirstErr())

	b.press("Settings")
	b.press("Edit retention.ms")
	b.fill("value", "1 month")
	b.sees("retention.ms must be")
	b.counts("dialog [type=submit]:disabled", 1)
	b.fillAndEnter("value", "1d")
	b.sees("(1 day)", "Records older than 1 day will be deleted: at present 1 of 2.")
	b.shoot("form-setting")
	require.Equal(t, "2592000000", *b.settingOf("orders", "retention.ms").Value)
	b.submitAndSee("Save", "Saved retention.ms")
	require.Equal(t, "86400000", *b.settingOf("orders", "retention.ms").Value)

	b.press("Edit retention.bytes")
	b.evaluate(`document.querySelector('[name=unset]').click(), ''`)
	b.sees("(no limit), inherited")
	b.submitAndSee("Save", "Unset retention.bytes")
	require.Equal(t, kmsg.ConfigSourceDefaultConfig, b.settingOf("orders", "retention.bytes").Source)
	b.seesNo("10 GB")
	b.shoot("topic-settings")
}

func TestABusyTopicIsChartedGrownAndEmptiedAsPreviewed(t *testing.T) {
	t.Parallel()
	b := startCluster(t, 3, secured).open(1, "visitor")
	b.createTopic("orders", 3)
	b.visit("topics/orders/groups", "You may not see this topic")
	b.allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationDescribe, kmsg.ACLOperationAlter)
	b.allow(kmsg.ACLResourceTypeGroup, "billing", kmsg.ACLOperationDescribe)
	stopProducer := b.startProducer("orders", 200)
	b.startConsumer("billing", "orders", 100)
	b.startConsumer("hidden", "orders", 100)
	b.sees("billing", "Stable")
	b.seesNo("hidden")
	b.shoot("topic-groups")
	b.press("Rates")
	b.counts(".chart", 2)
	b.until(`[...document.querySelectorAll('.chart')].every((chart) => /[1-9]\d+\/s/.test(chart.textContent))`)
	b.shoot("topic-rates")
	b.press("Settings")
	b.sees("You may not see this topic’s settings")

	b.press("Partitions")
	b.press("Add partitions")
	b.fillAndEnter("count", "5")
	b.shoot("form-add-partitions")
	b.submitAndSee("Add", "now has 5 partitions")
	b.counts("tbody tr", 5)

	b.press("Empty")
	b.sees("User:visitor may not")
	b.allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationDelete)
	b.press("Empty")
	b.sees("This deletes")
	b.shoot("form-empty")
	previewed := b.evaluate(`String([...document.querySelectorAll('dialog td:last-child')].map((cell) => cell.textContent.replaceAll(',', '')))`)
	b.moveLeader("orders", 0)
	stopProducer()
	require.NoError(t, rig.Client(t, b.addrs).ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("later")}).FirstErr())
	b.fillAndEnter("confirmation", "orders")
	b.sees("Deleted ")
	starts, err := b.admin.ListStartOffsets(t.Context(), "orders")
	require.NoError(t, err)
	at := starts["orders"]
	require.Equal(t, previewed, fmt.Sprintf("%d,%d,%d,%d,%d", at[0].Offset, at[1].Offset, at[2].Offset, at[3].Offset, at[4].Offset))
}

func TestTheFiguresOfATopicWhoseBrokerIsDownAreUnknown(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	_, err := b.admin.CreateTopic(t.Context(), 3, 1, nil, "orders")
	require.NoError(t, err)
	require.NoError(t, rig.Client(t, b.addrs).ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr())
	require.NoError(t, b.admin.CommitAllOffsets(t.Context(), "billing", kadm.Offsets{"orders": {
		0: {Topic: "orders", Partition: 0}, 1: {Topic: "orders", Partition: 1}, 2: {Topic: "orders", Partition: 2},
	}}))
	b.visit("topics/orders/groups", "billing")
	b.seesFigure("Records", "1")
	b.killBroker(3)
	for _, label := range []string{"Records", "Produced", "Size"} {
		b.seesFigure(label, "–")
	}
	b.seesNo("In sync")
	b.until(`document.querySelector('tbody tr')?.cells[3].textContent.includes('unknown')`)
	b.visit("topics/orders/rates", "This is unknown while a broker does not answer")
	b.visit("topics", "1 offline")
	b.until(`[...document.querySelectorAll('tbody td')].slice(3, 6).every((cell) => cell.textContent === '–')`)
	b.shoot("topics-unknown")
}

func TestTenThousandTopicsAreShownAHundredAtATime(t *testing.T) {
	b := openConsole(t, 1)
	var names []string
	for i := range 10_000 {
		names = append(names, fmt.Sprint("events-", i))
	}
	for some := range slices.Chunk(names, 500) {
		created, err := b.admin.CreateTopics(t.Context(), 1, 1, nil, some...)
		require.NoError(t, err)
		require.NoError(t, created.Error())
	}
	b.sees("1 to 100 of 10,000")
	b.counts("tbody tr", 100)
	b.search("events-999")
	b.counts("tbody tr", 11)
	b.press("events-9999")
	b.seesFigure("Records", "0")
}
