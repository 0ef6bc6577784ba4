package tools

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var standInSteps = []step{
	{command: "topics $B --create --topic t", want: "Created"},
	{command: "acls $B --add --allow-principal User:a --allow-principal User:b --producer --idempotent --topic t --transactional-id x", want: "IDEMPOTENT_WRITE"},
	{command: "acls $B --add --allow-principal User:a --consumer --topic t --group g --resource-pattern-type prefixed", want: "PREFIXED"},
	{command: "acls $B --add --deny-principal User:b --deny-host 192.0.2.7 --operation Read --operation DescribeConfigs --topic *", want: "DENY"},
	{command: "acls $B --add --allow-principal User:c --cluster --user-principal User:a --delegation-token k", want: "ALL"},
	{command: "acls $B --list", want: "name=k", awaits: true},
	{command: "acls $B --add --allow-principal User:c --cluster", want: "already exists"},
	{command: "acls $B --list --topic t1 --resource-pattern-type match", want: "DENY"},
	{command: "acls $B --list --principal User:a --topic t --resource-pattern-type any", want: "for principal"},
	{command: "acls $B --remove --force --allow-principal User:b --producer --topic t"},
	{command: "acls $B --remove --force --topic t --resource-pattern-type prefixed"},
	{command: "acls $B --add --allow-principal User:last --group last", want: "last"},
	{command: "acls $B --list", want: "User:last", awaits: true},

	{command: "configs $B --alter --topic t --add-config cleanup.policy=[compact,delete],retention.ms=5000000", want: "Completed"},
	{command: "configs $B --describe --entity-type topics --entity-name t", want: "5000000", awaits: true},
	{command: "configs $B --describe --entity-type topics", want: "5000000"},
	{command: "configs $B --describe --topic missing", want: "missing"},
	{command: "configs $B --alter --broker-defaults --add-config log.retention.ms=7000000", want: "default config"},
	{command: "configs $B --alter --broker 1 --add-config log.retention.ms=8000000", want: "broker 1"},
	{command: "configs $B --describe --entity-type brokers", want: "8000000", awaits: true},
	{command: "configs $B --describe --broker 9", want: "9"},
	{command: "configs $B --alter --group g --add-config consumer.session.timeout.ms=50000", want: "group g"},
	{command: "configs $B --describe --entity-type groups", want: "50000", awaits: true},
	{command: "configs $B --alter --client-metrics m --add-config interval.ms=60000", want: "client-metric m"},
	{command: "configs $B --describe --client-metrics m", want: "60000", awaits: true},
	{command: "configs $B --alter --user a --client-defaults --add-config producer_byte_rate=10485760", want: "user a"},
	{command: "configs $B --alter --user a --client c --add-config request_percentage=12.5", want: "Completed"},
	{command: "configs $B --describe --entity-type users --entity-name a --entity-type clients", want: "12.5", awaits: true},
	{command: "configs $B --alter --ip-defaults --add-config connection_creation_rate=1000", want: "ips"},
	{command: "configs $B --describe --entity-type ips", want: "1000.0", awaits: true},
	{command: "configs $B --alter --user a --add-config consumer_byte_rate=1024", want: "user a"},
	{command: "configs $B --alter --user a --add-config SCRAM-SHA-512=[iterations=8192,password=secret]", want: "user a"},
	{command: "configs $B --describe --entity-type users", want: "8192", awaits: true},
	{command: "configs $B --alter --user a --delete-config SCRAM-SHA-512", want: "user a"},
	{command: "configs $B --describe --user nobody"},
}

// command takes the name of klamm or of a stand-in as the line's first word.
func command(t *testing.T, cluster *rig.Cluster, line string) *exec.Cmd {
	cmd := exec.Command(rig.Binary(t))
	cmd.Args = strings.Fields(strings.Replace(line, "$B", "--bootstrap-server "+cluster.Addrs()[0], 1))
	return cmd
}

func TestStandInsAndCommandsBesideKafkasTools(t *testing.T) {
	options := rig.Options{Settings: map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:ANONYMOUS",
		"transaction.state.log.num.partitions": "1", "min.insync.replicas": "1",
	}}
	kafka, klamm := rig.StartKafka(t, options), rig.StartKlamm(t, options)
	tools := startToolbox(t)

	t.Run("stand-ins", func(t *testing.T) {
		for _, s := range standInSteps {
			want, clusters := tools.run(t, kafka, s), []*rig.Cluster{klamm}
			if regexp.MustCompile("--list|--describe").MatchString(s.command) {
				clusters = append(clusters, kafka)
			}
			for _, cluster := range clusters {
				assert.Equal(t, want, normalize(rig.Run(t, command(t, cluster, "kafka-"+s.command)), cluster, ""), s.command)
			}
		}
	})

	t.Run("commands against Kafka", func(t *testing.T) {
		run := func(line string) string {
			cmd := command(t, kafka, "klamm "+line+" $B")
			cmd.Stdin = strings.NewReader("secret\n")
			return rig.Run(t, cmd)
		}
		shows := func(line, want string) { tools.run(t, kafka, step{command: line, want: want, awaits: true}) }
		run("users create alice")
		shows("configs $B --describe --user alice", "SCRAM-SHA-256.*SCRAM-SHA-512|SCRAM-SHA-512.*SCRAM-SHA-256")
		run("users passwd alice --iterations 5000")
		shows("configs $B --describe --user alice", "5000.*5000")
		run("users delete alice")
		shows("configs $B --describe --user alice", `^\s*$`)
		run("quotas set user=alice --produce 10MB")
		shows("configs $B --describe --user alice", "producer_byte_rate=1.0E7")
		require.Contains(t, run("quotas remove user=alice"), "10MB/s")
		run("acls allow alice --consumer -t orders-* -g billing")
		shows("acls $B --list --principal User:alice", "(?s)billing.*orders-, patternType=PREFIXED|orders-, patternType=PREFIXED.*billing")
		require.Contains(t, run("acls remove alice --yes"), "billing")
		shows("acls $B --list --principal User:alice", "^ACLs for principal `User:alice`\\s*$")

		run("topics create ledger")
		producer := rig.Client(t, kafka.Addrs(), kgo.TransactionalID("ledger"), kgo.DefaultProduceTopic("ledger"))
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), kgo.StringRecord("open")).FirstErr())
		require.Regexp(t, `(?s)ledger +Ongoing .*ledger +0 +0\n`, run("transactions describe ledger"))
		require.JSONEq(t, "[]", run("transactions hanging --json"))
		refusal, err := command(t, kafka, "klamm transactions abort ledger $B").CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(refusal), "not hanging")
		run("transactions abort ledger --fence")
		require.Error(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
		require.Empty(t, run("consume ledger -e"))

		refusal, err = command(t, kafka, "klamm doctor $B").CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(refusal), "does not tell an HTTP address")
	})
}
