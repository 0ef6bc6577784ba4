package monitoring

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

// startCluster returns three nodes and their HTTP ports. Their certificate has an hour left.
func startCluster(t *testing.T) (cluster *rig.Cluster, ports []string) {
	party, store, binary := keytest.Issue(nil, "localhost"), filepath.Join(t.TempDir(), "keys.pem"), rig.Binary(t)
	require.NoError(t, os.WriteFile(store, []byte(party.KeyPEM()+party.CertificatePEM()), 0o600))
	cluster = rig.NewKlamm(t, rig.Options{
		Nodes: 3, Listeners: map[string]string{"TLS": "SSL", "LOGIN": "SASL_PLAINTEXT"},
		Settings: map[string]string{
			"ssl.keystore.type": "PEM", "ssl.keystore.location": store, "klamm.http.listener": "PLAINTEXT", "sasl.enabled.mechanisms": "PLAIN",
			"listener.name.login.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";`,
			"offsets.topic.num.partitions":               "3", "transaction.state.log.num.partitions": "3", "share.coordinator.state.topic.num.partitions": "3",
		},
	})
	for _, node := range cluster.Nodes {
		port := rig.FreeAddress(t)
		ports = append(ports, port)
		node.Command = func(properties string) *exec.Cmd { return exec.Command(binary, "serve", properties, "--http", port) }
	}
	return cluster.Start(), ports
}

// sendTraffic leaves a transaction open, and groups of each protocol reading.
func sendTraffic(t *testing.T, cluster *rig.Cluster, port string) {
	ctx, addrs := t.Context(), cluster.Addrs()
	logIn := func(password string) *kgo.Client {
		return rig.Client(t, cluster.ListenerAddrs("LOGIN"), kgo.SASL(plain.Auth{User: "app", Pass: password}.AsMechanism()))
	}
	require.ErrorIs(t, logIn("guess").Ping(ctx), kerr.SaslAuthenticationFailed)
	client := logIn("secret")
	admin := kadm.NewClient(client)
	for _, topic := range []string{"orders", "ledger"} {
		_, err := admin.CreateTopic(ctx, 6, 3, nil, topic)
		require.NoError(t, err)
	}
	_, err := admin.CreateTopic(ctx, 6, 3, nil, "orders")
	require.ErrorIs(t, err, kerr.TopicAlreadyExists)
	for i := range 100 {
		require.NoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Key: fmt.Append(nil, i)}).FirstErr())
	}

	for _, options := range [][]kgo.Opt{{kgo.ConsumerGroup("classic")}, {kgo.ConsumerGroup("modern"), kgo.ServerSideBalancer()}} {
		member := rig.Client(t, addrs, append(options, kgo.ConsumeTopics("orders"))...)
		require.NoError(t, member.PollFetches(ctx).Err())
		require.NoError(t, member.CommitUncommittedOffsets(ctx))
	}
	go rig.Client(t, addrs, kgo.ShareGroup("queue"), kgo.ConsumeTopics("orders")).PollFetches(ctx)

	producer := rig.Client(t, addrs, kgo.TransactionalID("open"), kgo.TransactionTimeout(10*time.Minute))
	require.NoError(t, producer.BeginTransaction())
	require.NoError(t, producer.ProduceSync(ctx, &kgo.Record{Topic: "ledger"}).FirstErr())

	registry, err := sr.NewClient(sr.URLs("http://"+port+"/registry"), sr.HTTPClient(&http.Client{Timeout: rig.Patience}))
	require.NoError(t, err)
	_, err = registry.RegisterSchema(ctx, "orders-value", sr.Schema{Schema: `"string"`}, -1, -1)
	require.NoError(t, err)
	_, err = registry.SchemaByID(ctx, 99)
	require.Error(t, err)
}

func TestPrometheusWatchesACluster(t *testing.T) {
	cluster, ports := startCluster(t)
	p := startPrometheus(t, ports)
	p.await(t, `count(klamm_active_controller) == 3`)
	sendTraffic(t, cluster, ports[0])
	source := rig.StartKlamm(t, rig.Options{})
	rig.Run(t, exec.Command(rig.Binary(t), "topics", "create", "copied", "-b", source.Bootstrap()))
	rig.Run(t, exec.Command(rig.Binary(t), "mirror", "create", "old", "--from", source.Bootstrap(), "--topic", "copied", "-b", cluster.Bootstrap()))
	p.await(t,
		`sum(klamm_mirror_topics{mirror="old", state="copying"}) == 1`, `klamm_mirror_lag_records == 0`, `count(klamm_mirror_lag_seconds) == 1`,
		`sum(klamm_topic_produced_records_total{topic="orders"}) == 100`, `sum(klamm_topic_consumed_bytes_total{topic="orders"}) > 0`,
		`count(klamm_topic_size_bytes{topic="orders"} > 0) == 3`,
		`sum(klamm_request_duration_seconds_count{api="Produce"}) > 100`, `klamm_request_duration_seconds_count{api="FetchFollower"}`,
		`klamm_request_duration_seconds_count{api="Fetch"}`, `klamm_request_duration_seconds_count{api="ShareFetch"}`,
		`sum(klamm_request_errors_total{api="CreateTopics", code="TOPIC_ALREADY_EXISTS"}) == 1`,
		`sum(klamm_replication_duration_seconds_count) >= 100`, `count(klamm_log_sync_duration_seconds_count > 0) == 3`,
		`klamm_logins_total{listener="LOGIN", outcome="failed"} > 0`, `klamm_logins_total{listener="LOGIN", outcome="succeeded"} > 0`,
		`sum(klamm_group_rebalances_total{cause="join"}) >= 3`, `klamm_group_lag_records{group="modern"}`,
		`klamm_registry_subjects == 1`, `klamm_registry_versions == 1`,
		`sum(klamm_registry_requests_total{status="2xx"}) == 1`, `sum(klamm_registry_requests_total{status="4xx"}) == 1`,
		`klamm_oldest_open_transaction_age_seconds > 12`, `klamm_doctor_findings{kind="open-transaction"} == 1`,
	)

	t.Run("metrics are well named and documented", func(t *testing.T) {
		page, err := get("http://" + ports[0] + "/metrics")
		require.NoError(t, err)
		check := program(t, "promtool", "check", "metrics")
		check.Stdin = strings.NewReader(page)
		rig.Run(t, check)
		reference := read(t, "docs/metrics.md")
		for _, name := range regexp.MustCompile(`(?m)^# TYPE klamm_(\w+)`).FindAllStringSubmatch(page, -1) {
			assert.True(t, strings.Contains(reference, "`"+name[1]+"`"), "docs/metrics.md lacks %s", name[1])
		}
	})
	t.Run("queries run and name what exists", func(t *testing.T) {
		for _, q := range queries(t) {
			p.query(t, q.Expr)
			assert.Empty(t, p.unknownNames(t, q), q.Expr)
		}
		for _, misspelt := range []query{
			{Expr: `rate(klamm_request_total[1m])`}, {Expr: `sum by (broker) (klamm_connections)`}, {Expr: `klamm_connections{broker!~"1"}`},
			{Expr: `klamm_requests_total{api="Publish"}`}, {Expr: `klamm_request_errors_total{code=~"TIMED_OUT"}`}, {`klamm_connections`, "{{broker}}"},
		} {
			assert.NotEmpty(t, p.unknownNames(t, misspelt), misspelt.Expr)
		}
	})
	t.Run("alerts", func(t *testing.T) {
		p.await(t, `count(ALERTS{alertname="KlammCertificateExpiring", alertstate="firing"}) == 3`)
		require.Empty(t, p.query(t, `ALERTS{alertname!="KlammCertificateExpiring", alertstate="firing"}`))
		cluster.Nodes[2].Kill()
		p.await(t, `ALERTS{alertname="KlammBrokerFenced"}`, `ALERTS{alertname="KlammUnderReplicated"}`,
			`sum(klamm_isr_shrinks_total) >= 12`, `sum(klamm_leader_elections_total) >= 4`, `sum(klamm_controller_elections_total) >= 1`,
			fmt.Sprintf(`ALERTS{alertname="KlammNodeDown", alertstate="firing", instance=%q}`, ports[2]))
		require.Len(t, p.query(t, `ALERTS{severity="critical", alertstate="firing"}`), 1, "the other nodes go on being scraped, and lose nothing")
		cluster.Nodes[2].Start()
		p.await(t, `absent(ALERTS{alertname=~"KlammNodeDown|KlammBrokerFenced|KlammUnderReplicated"})`, `sum(klamm_isr_expansions_total) >= 12`)
	})
}
