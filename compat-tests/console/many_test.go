package console

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// crowd makes 1,000 topics and 1,000 groups. One group reads every topic, and each
// of the others one; a few have been left with a backlog.
func crowd(t *testing.T, client *kgo.Client) {
	admin := kadm.NewClient(client)
	teams := []string{"billing", "search", "shipping", "users"}
	var names []string
	var records []*kgo.Record
	for i := range 1000 {
		names = append(names, fmt.Sprintf("%s.events-%d", teams[i%4], i))
		for n := range max(300-i*37%1100, 0) {
			value := fmt.Sprintf(`{"order":%d,"status":"paid","total":%d.90,"items":[{"sku":"A-%d","count":2}]}`, 7000+n, 5+n*7%90, n*13%500)
			records = append(records, &kgo.Record{Topic: names[i], Key: fmt.Append(nil, "customer-", n*31%97), Value: []byte(value)})
		}
	}
	_, err := admin.CreateTopic(t.Context(), 12, 1, map[string]*string{"retention.ms": new("86400000")}, names[0])
	require.NoError(t, err)
	created, err := admin.CreateTopics(t.Context(), 1, 1, nil, names[1:]...)
	require.NoError(t, err)
	require.NoError(t, created.Error())
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())

	ends, err := admin.ListEndOffsets(t.Context(), names...)
	require.NoError(t, err)
	all := ends.Offsets()
	for i := 1; i < len(names); i++ {
		group, place := fmt.Sprint(teams[i%4], "-worker-", i), all[names[i]][0]
		if i%31 == 1 {
			place.At /= 3
		}
		if i == len(names)-1 {
			group = "a/" + markup
		}
		require.NoError(t, admin.CommitAllOffsets(t.Context(), group, kadm.Offsets{names[i]: {0: place}}))
	}
	var halfway kadm.Offsets
	all.Each(func(end kadm.Offset) { halfway.AddOffset(end.Topic, end.Partition, end.At/2, -1) })
	require.NoError(t, admin.CommitAllOffsets(t.Context(), "archive", halfway))
}

func TestAThousandTopicsAndGroupsArePagedSortedAndFiltered(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	crowd(t, rig.Client(t, b.addrs))
	b.sees("1 to 100 of 1,001")
	b.counts("tbody tr", 100)
	b.press("Next")
	b.sees("101 to 200 of 1,001")
	b.press("Topic")
	b.press("Topic")
	b.until(`document.querySelector('tbody a').textContent === 'users.events-999'`)
	b.search("events-77")
	b.counts("tbody tr", 11)

	b.visit("topics/billing.events-0", "customer-", "Produced")
	b.evaluate(`document.querySelectorAll('summary')[2].click(), ''`)
	b.sees(`"status": "paid"`)
	b.shoot("many-topic-records")
	b.press("Partitions")
	b.counts("tbody tr", 12)
	b.shoot("many-topic-partitions")
	b.press("Settings")
	b.sees("86400000", "1 day")
	b.shoot("many-topic-settings")
	b.visit("topics/__consumer_offsets", `"type":"offset-commit"`, "An internal topic")
	b.shoot("many-topic-offsets")
	b.visit("brokers", "1,061")
	b.shoot("many-brokers")

	b.visit("groups", "1 to 100 of 1,000", "no-consumers")
	b.shoot("many-groups")
	b.search("bold")
	b.press("a/" + markup)
	b.sees("no members")
	b.counts("main img, main b", 0)
	b.visit("groups/archive", "1 to 100 of 1,011", "no-consumers")
	b.shoot("many-group")
	b.search("events-77")
	b.counts("tbody tr", 11)
	b.visit("doctor", "Groups examined", "no-consumers", "search-worker-1")
	b.counts(".finding", 1)
	b.shoot("many-doctor")
	b.visit("topics", "1 to 100 of 1,001")
	b.shoot("many-topics")

	b.press("Theme: system")
	b.press("Theme: light")
	b.until(`getComputedStyle(document.documentElement).colorScheme === 'dark'`)
}
