package console

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// confirm presses a dialog's button, and waits until the dialog has gone and the page has some texts.
func (b *tab) confirm(verb string, texts ...string) {
	b.t.Helper()
	b.press(verb)
	b.counts("dialog", 0)
	b.sees(texts...)
}

func TestAnACLIsAddedChangedAndDeletedAndItsUserSeesEachStep(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, secured)
	c.createTopic("orders-eu", 3)
	c.startProducer("orders-eu", 20)
	b, visitor := c.open(2, "admin"), c.open(3, "visitor")
	visitor.visit("topics/orders-eu", `without the right DESCRIBE on topic "orders-eu"`)
	b.keys("a")
	b.sees("There are no ACLs yet")
	b.shoot("access-acls-empty")

	b.press("Add ACL")
	b.fill("principal", "visitor")
	b.fill("READ", " ")
	b.fill("WRITE", " ")
	b.fill("resourceName", "orders-*\r")
	b.press("Add")
	b.sees("choose PREFIXED")
	b.shoot("form-acl")
	b.fill("resourceName", "orders-")
	b.put("patternType", "PREFIXED")
	b.confirm("Add", "Added 2 ACLs", "topics that begin with orders-")
	b.counts("tbody tr", 2)
	visitor.sees("Produced")

	b.search("write")
	b.counts("tbody tr", 1)
	b.press("Change")
	b.put("permission", "DENY")
	b.fill("host", "10.0.0.0/8")
	b.confirm("Change", "User:visitor is denied WRITE on topics that begin with orders-, from 10.0.0.0/8.")
	b.visit("access/acls", "deny", "allow", "10.0.0.0/8")
	b.counts("tbody tr", 2)
	b.shoot("access-acls")

	b.search("allowed")
	b.counts("tbody tr", 1)
	b.press("Delete")
	b.sees("User:visitor is allowed READ on topics that begin with orders-, from any host.")
	b.shoot("form-acl-delete")
	b.confirm("Delete", "Nothing matches")
	visitor.sees("without the right DESCRIBE")

	b.visit("events", "acl.created", "acl.deleted", "User:admin", "topic.created")
	b.shoot("events")
	b.press("Denials")
	b.seesNo("acl.created")
	b.sees("access.denied", "User:visitor", "topic:orders-eu")
	b.shoot("events-denials")
	b.visit("events/cluster", "broker.joined")
	b.visit("events/groups", "No such event")
	b.visit("events/topics", "topic.created")
	b.visit("events/access", "acl.deleted")
}

func TestAUserIsCreatedGivenANewPasswordAndDeleted(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, secured)
	logIn := func(password string) error {
		client := rig.Client(t, c.ListenerAddrs("SAFE"), kgo.SASL(scram.Auth{User: "alice", Pass: password}.AsSha512Mechanism()))
		return client.Ping(t.Context())
	}
	b := c.open(1, "admin")
	b.visit("access/users", "no SCRAM users yet")
	b.shoot("access-users-empty")
	b.press("Create user")
	b.fill("user", "alice\r")
	b.until(`document.activeElement.name === 'password' && document.activeElement.validity.valueMissing`)
	b.fill("password", "hunter2\thunter3\r")
	b.sees("The two passwords differ.")
	b.shoot("form-user")
	b.fill("again", "hunter2\r")
	b.sees("Created alice", "SCRAM-SHA-256, SCRAM-SHA-512")
	b.counts("dialog", 0)
	require.NoError(t, logIn("hunter2"))
	b.shoot("access-users")

	b.press("Change password")
	b.fill("password", "hunter4\thunter4")
	b.shoot("form-password")
	b.confirm("Change", "Changed the password of alice")
	require.Error(t, logIn("hunter2"))
	require.NoError(t, logIn("hunter4"))
	require.NotContains(t, b.evaluate(`document.documentElement.outerHTML + location.href + JSON.stringify([history.state, localStorage, performance.getEntries()])`), "hunter")

	b.press("Delete")
	b.shoot("form-user-delete")
	b.confirm("Delete", "no SCRAM users yet")
	require.Error(t, logIn("hunter4"))
	require.Contains(t, c.Nodes[0].Log(), "user.changed")
	require.NotContains(t, c.Nodes[0].Log(), "hunter")
}

func TestQuotasAreAddedChangedAndDeleted(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.visit("access", "ACLs are off")
	b.seesNo("Add ACL")
	b.shoot("access-acls-off")
	b.press("Quotas")
	b.sees("no quotas yet")
	b.shoot("access-quotas-empty")

	b.press("Add quota")
	b.fill("user", "alice")
	b.put("client-id-which", "default")
	b.fill("producer_byte_rate", "1,5 MB")
	b.fill("request_percentage", "50%")
	b.press("Save")
	b.sees(`producer_byte_rate: "1,5 MB" is not a size`)
	b.shoot("form-quota")
	b.fill("producer_byte_rate", "10 MiB")
	b.confirm("Save", "user alice, each client", "Produce 10 MiB/s", "Request time 50%")
	b.press("Add quota")
	b.put("ip-which", "default")
	b.fill("connection_creation_rate", "500")
	b.confirm("Save", "each IP address", "Connections 500/s")
	b.shoot("access-quotas")

	b.search("alice")
	b.counts("tbody tr", 1)
	b.press("Change")
	b.fill("request_percentage", "\b")
	b.fill("consumer_byte_rate", "2048")
	b.shoot("form-quota-change")
	b.confirm("Save", "Consume 2 KiB/s")
	stored, err := b.admin.DescribeClientQuotas(t.Context(), false, []kadm.DescribeClientQuotaComponent{{Type: "user", MatchName: new("alice")}})
	require.NoError(t, err)
	require.Len(t, stored, 1)
	require.ElementsMatch(t, kadm.ClientQuotaValues{{Key: "producer_byte_rate", Value: 10 << 20}, {Key: "consumer_byte_rate", Value: 2048}}, stored[0].Values)
	b.press("Delete")
	b.confirm("Delete", "Nothing matches")
}
