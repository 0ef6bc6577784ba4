package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// registerAsAdmin adds a schema under [secured].
func (c *cluster) registerAsAdmin(subject, schema string) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.urls[0]+"registry/subjects/"+url.PathEscape(subject)+"/versions",
		strings.NewReader(fmt.Sprintf(`{"schema":%q}`, schema)))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth("admin", "admin")
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	require.Equal(c.t, http.StatusOK, response.StatusCode)
}

// tour visits pages, each given with the texts that it must come to show, and checks and pictures each.
// It fails if the console links to a section or a tab that is not among them.
func (b *tab) tour(name string, check func(page string), pages ...[]string) {
	b.t.Helper()
	const labels = `[...document.querySelectorAll(%q)].filter((a) => a.checkVisibility()).map((a) => a.textContent).join(' ')`
	var visited, linked []string
	for i, page := range pages {
		b.visit(page[0], page[1:]...)
		check(page[0])
		current := strings.Fields(b.evaluate(fmt.Sprintf(labels, "nav a[aria-current]")))
		b.shoot(fmt.Sprintf("%s-%02d-%s", name, i, strings.ToLower(strings.Join(current, "-"))))
		visited = append(visited, current...)
		// The kinds of event are filters of one page.
		linked = append(linked, strings.Fields(b.evaluate(fmt.Sprintf(labels, "nav:not([aria-label^=Kinds]) a")))...)
	}
	require.Subset(b.t, visited, linked, "add the new page to this test")
}

func TestEveryPageServesAUserWithFewRights(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, secured)
	for _, name := range []string{"orders", "secret"} {
		c.createTopic(name, 3)
		c.startProducer(name, 20)
		c.startConsumer(name+"-readers", name, 20)
		c.openTransaction(name+"-writer", name)
		c.registerAsAdmin(name+"-value", `"string"`)
	}
	c.allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationRead)
	c.allow(kmsg.ACLResourceTypeGroup, "orders-readers", kmsg.ACLOperationDescribe)
	c.allow(kmsg.ACLResourceTypeTransactionalId, "orders-writer", kmsg.ACLOperationDescribe)
	b := c.open(2, "visitor")
	const lacks = "User:visitor may not do this without the right "

	b.tour("few-rights", func(page string) {
		text := b.evaluate(`document.body.innerText`)
		require.NotContains(t, text, "secret", page)
		require.NotRegexp(t, `AUTHORIZATION_FAILED|undefined|NaN|\bnull\b|\[object`, text, page)
		require.Empty(t, b.evaluate(`document.getElementById('trouble').textContent`), "%s: a missing right is no outage", page)
	},
		[]string{"topics", "1 topic,"},
		[]string{"topics/orders", "order-"},
		[]string{"topics/orders/partitions", "In sync", "End offset"},
		[]string{"topics/orders/groups", "orders-readers"},
		[]string{"topics/orders/rates", "Produced"},
		[]string{"topics/orders/settings", lacks + `DESCRIBE_CONFIGS on topic "orders"`},
		[]string{"topics/other", lacks + `DESCRIBE on topic "other"`},
		[]string{"groups", "1 group"},
		[]string{"groups/orders-readers", "orders: 0, 1, 2"},
		[]string{"groups/other", lacks + `DESCRIBE on group "other"`},
		[]string{"schemas", "orders-value"},
		[]string{"schemas/orders-value", `"string"`},
		[]string{"transactions", "orders-writer"},
		[]string{"access/acls", lacks + "DESCRIBE on the cluster"},
		[]string{"access/users", lacks + "DESCRIBE on the cluster"},
		[]string{"access/quotas", lacks + "DESCRIBE_CONFIGS on the cluster"},
		[]string{"brokers", "3 of 3", "User:visitor"},
		[]string{"mirrors", lacks + "DESCRIBE on the cluster"},
		[]string{"events", lacks + "ALTER on the cluster"},
		[]string{"doctor", "Groups examined"},
	)

	for _, refused := range []struct{ page, button, field, text, verb, right string }{
		{"topics", "Create topic", "name", "mine", "Create", `CREATE on topic "mine"`},
		{"topics/orders", "Produce", "value", "v", "Produce", `WRITE on topic "orders"`},
		{"topics/orders", "Delete", "confirmation", "orders", "Delete", `DELETE on topic "orders"`},
		{"topics/orders/partitions", "Add partitions", "count", "4", "Add", `ALTER on topic "orders"`},
		{"groups/orders-readers", "Evict", "", "", "Evict", `READ on group "orders-readers"`},
		{"transactions", "Abort", "", "", "Abort and fence", `WRITE on transactional id "orders-writer"`},
	} {
		b.visit(refused.page)
		b.press(refused.button)
		if refused.field != "" {
			b.fill(refused.field, refused.text)
		}
		b.press(refused.verb)
		b.sees(lacks + refused.right)
		b.confirm("Cancel")
	}
	b.press("Find hanging transactions")
	b.sees(lacks + "DESCRIBE on the cluster")

	// A page takes up a right that is granted while it is open.
	b.visit("access/acls", lacks)
	c.allow(kmsg.ACLResourceTypeCluster, "kafka-cluster", kmsg.ACLOperationDescribe)
	b.sees("group orders-readers")
	b.seesNo(lacks)
}

func TestHostileNamesStayTextOnEveryPage(t *testing.T) {
	t.Parallel()
	// It also has what could end a path, a query or a fragment, and is too long for a phone's line.
	name := markup + "/../?a=%2F&b#" + strings.Repeat("W", 80)
	c := startCluster(t, 1, secured, rig.Options{Settings: map[string]string{"broker.rack": name}})
	topic := strings.Repeat("W", 200)
	c.createTopic(topic, 1)
	client := rig.Client(t, c.addrs)
	record := &kgo.Record{Topic: topic, Key: []byte(name), Value: fmt.Appendf(nil, `{%q:%[1]q}`, name), Headers: []kgo.RecordHeader{{Key: name, Value: []byte(name)}}}
	require.NoError(t, client.ProduceSync(t.Context(), record).FirstErr())
	c.startConsumer(name, topic, 10)
	c.openTransaction(name, topic)
	c.registerAsAdmin(name, fmt.Sprintf(`{"type":"record","name":"R","doc":%q,"fields":[]}`, name))
	c.allow(kmsg.ACLResourceTypeGroup, name, kmsg.ACLOperationRead)
	users, err := c.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: name, Mechanism: kadm.ScramSha256, Password: "p"}})
	require.NoError(t, err)
	require.NoError(t, users.Error())
	quotas, err := c.admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: &name}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1}},
	}})
	require.NoError(t, err)
	require.NoError(t, quotas[0].Err)
	require.NoError(t, c.admin.CommitAllOffsets(t.Context(), name+"idle", kadm.Offsets{topic: {0: {Topic: topic}}}))

	b := c.open(1, "admin")
	const bold = "<b>bold</b>"
	noMarkup := func(page string) {
		require.Equal(t, "0", b.evaluate(`String(document.querySelectorAll('main img, main b, dialog img, dialog b, body > p *').length)`), page)
	}
	escaped := b.evaluate(fmt.Sprintf(`encodeURIComponent(%q)`, name))
	b.tour("hostile", noMarkup,
		[]string{"topics", topic},
		[]string{"topics/" + topic, bold},
		[]string{"topics/" + topic + "/partitions", "End offset"},
		[]string{"topics/" + topic + "/groups", name},
		[]string{"topics/" + topic + "/rates", "Produced"},
		[]string{"topics/" + topic + "/settings", "retention.ms"},
		[]string{"topics/" + escaped, "no such topic", name},
		[]string{"groups", name},
		[]string{"groups/" + escaped, name, topic + ": 0"},
		[]string{"schemas", name},
		[]string{"schemas/" + escaped, name, `"doc"`},
		[]string{"transactions", name},
		[]string{"access/acls", name},
		[]string{"access/users", name},
		[]string{"access/quotas", name},
		[]string{"brokers", name},
		[]string{"mirrors", "There are no mirrors"},
		[]string{"events", "user:" + name},
		[]string{"doctor", name},
	)

	for i, form := range [][3]string{
		{"access/acls", "Delete", "no ACLs yet"}, {"access/users", "Delete", "no SCRAM users"}, {"access/quotas", "Delete", "no quotas"}, {"transactions", "Abort", "No open transaction"},
	} {
		b.visit(form[0], name)
		b.press(form[1])
		b.until(fmt.Sprintf(`document.querySelector('dialog').innerText.includes(%q)`, name))
		noMarkup(form[0])
		b.shoot(fmt.Sprint("hostile-form-", i))
		b.confirm(b.evaluate(`document.querySelector('dialog [type=submit]').textContent`), form[2])
		noMarkup(form[0])
	}
}
