package security

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/kerberos"
)

const brokerPrincipal = "kafka/localhost"

func (k *kdc) login(principal string) kgo.Opt {
	config, err := kerberos.ReadConfig(k.conf, nil)
	require.NoError(k.t, err)
	module := kerberos.Module{"useKeyTab": "true", "keyTab": k.keytab(principal), "principal": principal}
	initiator, err := kerberos.NewInitiator(module, config, "kafka", kerberos.Renewal{WindowFactor: 0.8})
	require.NoError(k.t, err)
	return kgo.SASL(initiator)
}

func (k *kdc) javaTool(t *testing.T, class, address, file string, args ...string) *exec.Cmd {
	command := []string{"-Djava.security.krb5.conf=" + k.conf, "org.apache.kafka.tools." + class, "--bootstrap-server", address, "--command-config", file}
	return rig.Java(rig.KafkaClasspath(t), append(command, args...)...)
}

func TestClientsLogInWithKerberosAndWithDelegationTokens(t *testing.T) {
	k := startKDC(t, brokerPrincipal, "alice", "Batch/etl", "stray/host")
	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		t.Setenv("JAVA_TOOL_OPTIONS", "-Djava.security.krb5.conf="+k.conf)
		cluster := start(t, rig.Options{
			Listeners: map[string]string{"KRB": "SASL_PLAINTEXT"},
			Settings: map[string]string{
				"sasl.enabled.mechanisms":                          "GSSAPI,SCRAM-SHA-256",
				"sasl.kerberos.service.name":                       "kafka",
				"sasl.kerberos.principal.to.local.rules":           "RULE:[2:$1-$2](Batch-.*)s/-/_/L,RULE:[1:$1]",
				"listener.name.krb.gssapi.sasl.jaas.config":        k.jaas(brokerPrincipal),
				"listener.name.krb.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
				"delegation.token.secret.key":                      "token-secret",
			},
			Prepare: func(node *rig.Node) {
				node.Settings["advertised.listeners"] = "PLAINTEXT://" + node.Addr + ",KRB://" + byName(node.Listeners["KRB"])
			},
		})
		address := byName(cluster.ListenerAddrs("KRB")[0])
		klamm := func(args ...string) *exec.Cmd { return exec.Command(rig.Binary(t), append(args, "-b", address)...) }

		t.Run("the command line, with a keytab", func(t *testing.T) {
			rig.Run(t, klamm("topics", "create", "orders", "--command-config", k.clientFile("alice")))
			if isKafka {
				return // it hangs up on a principal that no rule applies to, and clients try until their timeout
			}
			output, err := klamm("topics", "list", "--command-config", k.clientFile("stray/host")).CombinedOutput()
			require.Error(t, err, "no rule applies to the principal")
			require.Contains(t, string(output), "SASL_AUTHENTICATION_FAILED")
		})
		t.Run("the command line, with a ticket cache", func(t *testing.T) {
			rig.Run(t, exec.Command("kinit", "-r", "2d", "-l", "1h", "-k", "-t", k.keytab("alice"), "alice"))
			cache := func() []byte {
				content, err := os.ReadFile(strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:"))
				require.NoError(t, err)
				return content
			}
			first := cache()
			require.Contains(t, rig.Run(t, klamm("topics", "list", "--sasl", "GSSAPI")), "orders")
			require.Equal(t, first, cache())
			rig.Run(t, klamm("topics", "list", "--sasl", "GSSAPI",
				"--command-property", "sasl.kerberos.ticket.renew.window.factor=0", "--command-property", "sasl.kerberos.ticket.renew.jitter=0"))
			require.NotEqual(t, first, cache(), "a ticket that is due is renewed")

			rig.Run(t, exec.Command("kdestroy"))
			output, _ := klamm("topics", "list", "--sasl", "GSSAPI").CombinedOutput()
			require.Contains(t, string(output), "run kinit")
		})
		t.Run("kcat", func(t *testing.T) {
			kcat := func(args ...string) *exec.Cmd {
				return exec.Command("kcat", append(args, "-b", address, "-t", "orders", "-X", "security.protocol=SASL_PLAINTEXT",
					"-X", "sasl.kerberos.principal=alice", "-X", "sasl.kerberos.keytab="+k.keytab("alice"))...)
			}
			produce := kcat("-P")
			produce.Stdin = strings.NewReader("hello\n")
			rig.Run(t, produce)
			require.Equal(t, "hello\n", rig.Run(t, kcat("-C", "-e", "-q")))
		})
		t.Run("bare tokens, after SaslHandshake v0", func(t *testing.T) {
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(kmsg.SASLHandshake.Int16(), 0)
			topics, err := kadm.NewClient(rig.Client(t, []string{address}, k.login("alice"), kgo.MaxVersions(versions))).ListTopics(t.Context())
			require.NoError(t, err)
			require.True(t, topics.Has("orders"))
		})
		t.Run("Java and kafka-delegation-tokens", func(t *testing.T) {
			tokens := func(user string, args ...string) string {
				return rig.Run(t, k.javaTool(t, "DelegationTokenCommand", address, k.clientFile(user), args...))
			}
			created := strings.Split(strings.TrimSpace(tokens("Batch/etl", "--create", "--max-life-time-period", "-1", "--renewer-principal", "User:alice")), "\n")
			row := strings.Fields(created[len(created)-1])
			id, hmac := row[0], row[1]
			require.Equal(t, []string{"User:batch_etl", "User:batch_etl", "[User:alice]"}, row[2:5])
			require.Contains(t, tokens("alice", "--describe", "--owner-principal", "User:batch_etl"), hmac)
			tokens("alice", "--renew", "--renew-time-period", "-1", "--hmac", hmac)

			holder := newFile(t, []byte("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-256\n"+
				`sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required tokenauth="true" username="`+id+`" password="`+hmac+`";`))
			require.Contains(t, rig.Run(t, k.javaTool(t, "TopicCommand", address, holder, "--list")), "orders")
			require.Contains(t, rig.Run(t, klamm("topics", "list", "--command-config", holder)), "orders")
			login := kgo.SASL(scram.Auth{User: id, Pass: hmac, IsToken: true}.AsSha256Mechanism())
			require.NoError(t, rig.Client(t, []string{address}, login).Ping(t.Context()))

			tokens("alice", "--expire", "--expiry-time-period", "-1", "--hmac", hmac)
			cluster.Nodes[0].AwaitIn(t, "the token's end", func() bool { return rig.Client(t, []string{address}, login).Ping(t.Context()) != nil })
		})
	})
}

func TestNodesLogInToEachOtherWithKerberos(t *testing.T) {
	k := startKDC(t, brokerPrincipal, "alice")
	jaas := newFile(t, []byte("KafkaServer {\n"+k.jaas(brokerPrincipal)+"\n};\n"))
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+jaas+" -Djava.security.krb5.conf="+k.conf)
	t.Setenv("KAFKA_SASL_KERBEROS_SERVICE_NAME", "kafka")
	cluster := rig.StartKlamm(t, rig.Options{
		Nodes:     3,
		Listeners: map[string]string{"KRB": "SASL_PLAINTEXT", "CONTROLLER": "SASL_PLAINTEXT"},
		Settings: map[string]string{
			"inter.broker.listener.name": "KRB",
			"authorizer.class.name":      "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                "User:kafka;User:alice",
			"min.insync.replicas":        "3",
		},
		Prepare: func(node *rig.Node) {
			node.Settings["advertised.listeners"] = "PLAINTEXT://" + node.Addr + ",KRB://" + byName(node.Listeners["KRB"])
			node.Settings["controller.quorum.voters"] = byName(node.Settings["controller.quorum.voters"])
		},
	})
	replicate := func(topic string) {
		client := rig.Client(t, []string{byName(cluster.ListenerAddrs("KRB")[0])}, k.login("alice"))
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 3, nil, topic)
		require.NoError(t, err)
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
	}
	replicate("first")

	// The nodes that stay up take the new key from the keytab, and their old tickets still open.
	k.newKey(brokerPrincipal)
	require.NoError(t, cluster.Nodes[2].Stop())
	cluster.Nodes[2].Start()
	cluster.Nodes[0].AwaitBrokers(3)
	replicate("second")
}
