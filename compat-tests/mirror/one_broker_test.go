package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

// withACLs switches ACLs on, for all but the test's own clients.
func withACLs() map[string]string {
	return map[string]string{"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:ANONYMOUS"}
}

func newFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestOneBroker(t *testing.T) {
	authority, settings := keytest.Issue(nil, "authority"), withACLs()
	settings["ssl.keystore.location"] = newFile(t, keytest.Format("JKS").KeyStore(keytest.Issue(authority, "kafka"), authority))
	settings["ssl.keystore.password"] = keytest.Password
	settings["sasl.enabled.mechanisms"] = "SCRAM-SHA-512"
	settings["listener.name.secure.scram-sha-512.sasl.jaas.config"] = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	cluster := rig.StartKafka(t, smallKafka(rig.Options{Listeners: map[string]string{"SECURE": "SASL_SSL"}, Settings: settings}))
	// A name becomes part of log.dirs, so it may have no comma.
	for name, test := range map[string]func(t *testing.T, kafka, klamm side){
		"a secure source":    func(t *testing.T, kafka, klamm side) { testSecureSource(t, kafka, klamm, authority) },
		"a re-created topic": testRecreatedTopic,
		"back before":        testWayBackBeforePromotion,
		"back after":         testWayBackAfterPromotion,
	} {
		t.Run(name, func(t *testing.T) {
			test(t, sideOf(t, cluster), sideOf(t, rig.StartKlamm(t, rig.Options{Settings: withACLs()})))
		})
	}
}

// write produces the values PREFIX-0 and so on, which are their own keys.
func (s side) write(topic, prefix string, count int) {
	s.t.Helper()
	var records []*kgo.Record
	for i := range count {
		value := fmt.Append(nil, prefix, "-", i)
		records = append(records, &kgo.Record{Topic: topic, Key: value, Value: value})
	}
	s.produce(records...)
}

// consume has a group read a topic to its end, and returns what it read.
func (s side) consume(group, topic string) []string {
	s.t.Helper()
	return strings.Fields(rig.Run(s.t, s.command("consume", topic, "-g", group, "-e", "--timeout", "2m")))
}

// testSecureSource gives the mirror's user only the rights that the docs name, by the commands of docs/moving.md.
func testSecureSource(t *testing.T, kafka, klamm side, authority *keytest.Party) {
	kafka.create("secret", 2, map[string]*string{"retention.ms": new("123456789")})
	kafka.write("secret", "early", 20)
	early := kafka.consume("audit", "secret")
	kafka.write("secret", "late", 20)
	kafka.run("users", "create", "mirror", "--password-file", newFile(t, []byte("mirror-secret")))
	kafka.run("acls", "allow", "mirror", "-t", "*", "-o", "read,describe-configs")
	kafka.run("acls", "allow", "mirror", "-g", "*", "--transactional-id", "*", "--cluster", "-o", "describe")
	rules := func(s side) string { return rig.Run(t, s.command("acls", "list", "alice")) }
	kafka.run("acls", "allow", "alice", "--consumer", "-t", "secret", "-g", "audit")
	await(t, "the source to apply its ACLs", func() bool { return strings.Contains(rules(kafka), "audit") })

	create := func(password string) []string {
		return []string{"mirror", "create", mirrorName, "--from", kafka.ListenerAddrs("SECURE")[0], "--topic", "secret", "--acls", "--from-config", newFile(t, fmt.Appendf(nil,
			"security.protocol=SASL_SSL\nssl.truststore.location=%s\nssl.truststore.password=%s\nsasl.mechanism=SCRAM-SHA-512\n"+
				"sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=\"mirror\" password=%q;\n",
			newFile(t, keytest.Format("JKS").TrustStore(authority)), keytest.Password, password))}
	}
	refusal, err := klamm.command(create("wrong-secret")...).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(refusal), "refuses the login")
	klamm.run(create("mirror-secret")...)
	klamm.awaitCopied(kafka, "secret")
	requireSameBatches(t, kafka, klamm, "secret")
	require.Contains(t, klamm.run("topics", "describe", "secret"), "123456789")
	require.Equal(t, rules(kafka), rules(klamm))

	kafka.run("acls", "remove", "alice", "-t", "secret")
	await(t, "the rule to go here too", func() bool { return !strings.Contains(rules(klamm), "secret") })
	klamm.run("mirror", "promote", mirrorName)
	require.ElementsMatch(t, values(kafka.read("secret")), append(early, klamm.consume("audit", "secret")...))
	require.NotContains(t, klamm.Nodes[0].Log(), "mirror-secret")
}

// testRecreatedTopic has the second topic grow past the first while the mirror is down, so that no offset is out of range.
func testRecreatedTopic(t *testing.T, kafka, klamm side) {
	kafka.create("twice", 1, nil)
	kafka.write("twice", "first", 10)
	first := described(kafka.read("twice"))
	klamm.run("mirror", "create", mirrorName, "--from", kafka.Bootstrap(), "--topic", "twice")
	klamm.awaitCopied(kafka, "twice")
	klamm.Nodes[0].Kill()

	_, err := kafka.admin.DeleteTopic(t.Context(), "twice")
	require.NoError(t, err)
	await(t, "the topic's name to be free", func() bool {
		_, err := kafka.admin.CreateTopic(t.Context(), 1, 1, nil, "twice")
		return err == nil
	})
	kafka = sideOf(t, kafka.Cluster) // the old client holds on to the old topic's id
	await(t, "the broker to serve the new topic", func() bool { return kafka.ends("twice")["twice"][0].At == 0 })
	kafka.write("twice", "second", 30)
	klamm.Nodes[0].Start()
	await(t, "the topic to stop", func() bool { return klamm.status().Topics[0].State == mirroradmin.Stopped })
	require.Regexp(t, "created (it )?again", klamm.run("mirror", "status", mirrorName))
	require.Equal(t, first, described(klamm.read("twice")))

	klamm.run("topics", "delete", "twice")
	klamm.awaitCopied(kafka, "twice")
	requireSameBatches(t, kafka, sideOf(t, klamm.Cluster), "twice")
}

func testWayBackBeforePromotion(t *testing.T, kafka, klamm side) {
	kafka.create("trial", 2, nil)
	kafka.write("trial", "early", 20)
	read := kafka.consume("trying", "trial")
	kafka.write("trial", "late", 20)
	ends, committed := kafka.ends("trial"), kafka.committed("trying", "trial")
	klamm.run("mirror", "create", mirrorName, "--from", kafka.Bootstrap(), "--topic", "trial")
	klamm.awaitCopied(kafka, "trial")
	require.Len(t, klamm.consume("looking", "trial"), 40)

	klamm.run("mirror", "delete", mirrorName, "--force")
	klamm.run("topics", "delete", "trial")
	require.Equal(t, ends, kafka.ends("trial"))
	require.Equal(t, committed, kafka.committed("trying", "trial"))
	require.ElementsMatch(t, values(kafka.read("trial")), append(read, kafka.consume("trying", "trial")...))
}

func testWayBackAfterPromotion(t *testing.T, kafka, klamm side) {
	kafka.create("orders", 2, nil)
	kafka.write("orders", "before", 20)
	read := kafka.consume("billing", "orders")
	klamm.run("mirror", "create", mirrorName, "--from", kafka.Bootstrap(), "--topic", "orders")
	klamm.run("mirror", "status", mirrorName)
	klamm.run("mirror", "promote", mirrorName)
	klamm.run("groups", "describe", "billing")
	klamm.run("mirror", "delete", mirrorName)
	klamm.write("orders", "after", 20)
	read = append(read, klamm.consume("billing", "orders")...)
	require.Len(t, kafka.read("orders"), 20)

	kafka.run("topics", "describe", "orders")
	for _, end := range kafka.ends("orders").Sorted() {
		produce := kafka.command("produce", "orders", "--json")
		produce.Stdin = strings.NewReader(rig.Run(t, klamm.command("consume", fmt.Sprint("orders:", end.Partition), "--from", fmt.Sprint(end.At), "-e", "--json")))
		rig.Run(t, produce)
	}
	kafka.run("groups", "reset", "billing", "--to", "latest", "--execute")
	require.Equal(t, described(klamm.read("orders")), described(kafka.read("orders")))
	kafka.write("orders", "back", 20)
	require.ElementsMatch(t, values(kafka.read("orders")), append(read, kafka.consume("billing", "orders")...))
}
