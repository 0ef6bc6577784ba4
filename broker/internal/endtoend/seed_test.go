package endtoend

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

const orderSchema = `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"}]}`

const shopSeed = `
topics:
  - name: t
    settings: {retention.ms: 3600000}
    records:
      - {key: a, value: one}
      - {key: b, value: two}
  - name: orders
    partitions: 2
    settings: {cleanup.policy: compact}
    records:
      - {key: k, value: {id: 7}, partition: 1}
schemas:
  - subject: orders-value
    compatibility: FULL
    schema: ` + orderSchema + `
users:
  - {name: alice, password: secret}
`

const guardedSeed = shopSeed + `
acls:
  - {principal: "User:alice", topic: t, operations: [read, describe]}
  - {principal: "User:root", cluster: true, operations: all}
`

// guarded has only a SASL listener, on which nobody has any right but the brokers themselves.
var guarded = settings{
	"listeners": "SASL_PLAINTEXT://127.0.0.1:0", "inter.broker.listener.name": "SASL_PLAINTEXT",
	"sasl.enabled.mechanisms": "SCRAM-SHA-256,PLAIN", "sasl.mechanism.inter.broker.protocol": "PLAIN",
	"listener.name.sasl_plaintext.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required username="b" password="b" user_b="b";`,
	"authorizer.class.name":                               "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:b",
	"klamm.scram.users": `root="root"`,
}

func seedFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "seed.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func scramLogin(user, password string) kgo.Opt {
	return kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism())
}

// pollUntil returns the values that a consumer gets, up to and with one.
func pollUntil(t *testing.T, consumer *kgo.Client, last string) (values []string) {
	t.Helper()
	for ctx := bounded(t); !slices.Contains(values, last); {
		fetches := consumer.PollFetches(ctx)
		require.NoError(t, fetches.Err(), "after %q", values)
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	return values
}

// heldIn returns all the values that a new client finds in a topic of one partition.
func heldIn(t *testing.T, addrs []string, name string) []string {
	t.Helper()
	client := connect(t, addrs, kgo.ConsumeTopics(name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer client.Close()
	require.NoError(t, client.ProduceSync(bounded(t), &kgo.Record{Topic: name, Key: []byte("end"), Value: []byte("end")}).FirstErr())
	values := pollUntil(t, client, "end")
	return values[:len(values)-1]
}

func TestSeedFileIsAppliedBehindSASLAndACLs(t *testing.T) {
	t.Parallel()
	for _, brokers := range []int{1, 3} {
		t.Run(fmt.Sprint(brokers), func(t *testing.T) {
			t.Parallel()
			log := new(logBook)
			cluster := brokertest.Start(t, brokertest.Brokers(brokers), brokertest.Settings(guarded), brokertest.Apply(seedFile(t, guardedSeed)), brokertest.Log(log, "debug"))
			alice := connect(t, cluster.Addrs(), scramLogin("alice", "secret"), kgo.ConsumeTopics("t"))
			require.Equal(t, []string{"one", "two"}, pollUntil(t, alice, "two"))
			require.NotContains(t, log.String(), "secret")
		})
	}
}

func TestRestartLoadsNoSeedRecordTwice(t *testing.T) {
	t.Parallel()
	log := new(logBook)
	config := broker.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", Apply: seedFile(t, shopSeed), Log: log}
	first, err := broker.Start(bounded(t), config)
	require.NoError(t, err)
	require.ErrorContains(t, first.Reset(bounded(t)), "keeps its data")
	require.NoError(t, first.Close())

	config.Topics = []broker.Topic{{Name: "orders", Partitions: 5, Settings: settings{"cleanup.policy": "delete"}}, {Name: "t", Partitions: 1}}
	config.HTTP = "127.0.0.1:0"
	second, err := broker.Start(bounded(t), config)
	require.NoError(t, err)
	defer func() { require.NoError(t, second.Close()) }()
	require.Equal(t, http.StatusForbidden, postReset(t, second, "", ""))
	require.Equal(t, []string{"one", "two"}, heldIn(t, second.Addrs(), "t"))
	require.Contains(t, log.String(), "a partition count of 2, not 5, and cleanup.policy at compact, not delete")
	require.Equal(t, 1, strings.Count(log.String(), "the topic stays as it is"))
}

func postReset(t *testing.T, running *broker.Broker, user, password string) int {
	request, err := http.NewRequestWithContext(bounded(t), http.MethodPost, "http://"+running.HTTPAddr()+"/api/v1/reset", strings.NewReader("{}"))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	if request.Close = true; user != "" {
		request.SetBasicAuth(user, password)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestResetNeedsAlterAndRestoresUsersAndACLs(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.HTTP(), brokertest.Settings(guarded), brokertest.Apply(seedFile(t, guardedSeed)))
	ctx, root := bounded(t), kadm.NewClient(connect(t, cluster.Addrs(), scramLogin("root", "root")))
	every := kadm.NewACLs().AnyResource().Allow().AllowHosts().ResourcePatternType(kadm.ACLPatternAny).Operations(kadm.OpAny)
	seeded, err := root.DescribeACLs(ctx, every)
	require.NoError(t, err)
	require.Len(t, seeded[0].Described, 3)

	require.Equal(t, http.StatusUnauthorized, postReset(t, cluster.Broker, "", ""))
	require.Equal(t, http.StatusForbidden, postReset(t, cluster.Broker, "alice", "secret"))
	for range 2 {
		upsert := func(user string) kadm.UpsertSCRAM {
			return kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: "other"}
		}
		altered, err := root.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{upsert("alice"), upsert("mallory"), upsert("root")})
		require.NoError(t, err)
		require.NoError(t, altered.Error())
		_, err = root.DeleteACLs(ctx, kadm.NewACLs().Topics("t").Allow().AllowHosts().ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead))
		require.NoError(t, err)
		_, err = root.CreateACLs(ctx, kadm.NewACLs().Topics("t").Allow("User:mallory").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll))
		require.NoError(t, err)

		require.Equal(t, http.StatusOK, postReset(t, cluster.Broker, "root", "other"))
		now, err := root.DescribeACLs(ctx, every)
		require.NoError(t, err)
		require.Equal(t, seeded[0].Described, now[0].Described)
		require.Equal(t, http.StatusUnauthorized, postReset(t, cluster.Broker, "mallory", "other"))
		require.Equal(t, http.StatusOK, postReset(t, cluster.Broker, "root", "root"))
		require.Equal(t, []string{"one", "two"}, pollUntil(t, connect(t, cluster.Addrs(), scramLogin("alice", "secret"), kgo.ConsumeTopics("t")), "two"))
	}
}
