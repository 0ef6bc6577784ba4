package standin_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/cmd/klamm/internal/standin"
	"github.com/klamm/klamm/internal/testkit/parallel"
)

func TestMain(m *testing.M) {
	parallel.MostlyWaiting()
	m.Run()
}

// shell runs stand-ins against one broker.
type shell struct {
	t       *testing.T
	address string
}

func newShell(t *testing.T, options ...brokertest.Option) shell {
	return shell{t, brokertest.Start(t, options...).Addrs()[0]}
}

func (s shell) try(ctx context.Context, input, line string) (string, error) {
	words := strings.Fields(line)
	command := standin.Command("/opt/kafka/bin/" + words[0] + ".sh")
	var out, errOut strings.Builder
	command.SetArgs(append(words[1:], "-b", s.address))
	command.SetIn(strings.NewReader(input))
	command.SetOut(&out)
	command.SetErr(&errOut)
	err := command.ExecuteContext(ctx)
	return out.String(), err
}

func (s shell) pipe(input, line string) string {
	s.t.Helper()
	out, err := s.try(s.t.Context(), input, line)
	require.NoError(s.t, err, line)
	return out
}

func (s shell) run(line string) string { s.t.Helper(); return s.pipe("", line) }

func (s shell) fails(line, want string) {
	s.t.Helper()
	_, err := s.try(s.t.Context(), "no separator\n", line)
	require.ErrorContains(s.t, err, want, line)
}

func TestTopicsOverTheirLife(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Setting("min.insync.replicas", "1"))
	require.Equal(t, "Created topic a.\n", s.run("kafka-topics --create --topic a --partitions 1 --replication-factor 1 --config retention.ms=5000000"))
	require.Empty(t, s.run("kafka-topics --create --if-not-exists --topic a"))
	s.fails("kafka-topics --create --topic a", "already exists")
	s.fails("kafka-topics --create --topic b --config retention=1", "INVALID_CONFIG")
	s.run("kafka-topics --create --topic ab")
	s.run("kafka-topics --alter --topic a --partitions 2")
	require.Equal(t, "a\nab\n", s.run("kafka-topics --list --exclude-internal"))
	require.Regexp(t, "^Topic: a\tTopicId: [-\\w]{22}\tPartitionCount: 2\tReplicationFactor: 1\tConfigs: min.insync.replicas=1,retention.ms=5000000\n"+
		"\tTopic: a\tPartition: 0\tLeader: 1\tReplicas: 1\tIsr: 1\tElr: \tLastKnownElr: \n\tTopic: a\tPartition: 1.*\n$", s.run("kafka-topics --describe --topic a"))
	require.Empty(t, s.run("kafka-topics --describe --under-replicated-partitions"))
	s.run("kafka-topics --delete --topic a.*")
	s.fails("kafka-topics --delete --topic a", "does not exist")
	s.run("kafka-topics --delete --topic a --if-exists")
}

func TestUnsupportedFlagIsAnError(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.fails("kafka-topics --list --zookeeper zk:2181", "unknown flag: --zookeeper")
	s.fails("kafka-topics --list --partitions 3", "does not go with")
	s.fails("kafka-topics --list --create", "exactly one")
	s.fails("kafka-console-consumer --topic t --property key.deserializer=X", "key.deserializer")
	s.fails("kafka-console-producer --topic t --property parse.key=true", "line 1 lacks the separator")
	s.fails("kafka-storage format --add-user x", "unknown flag")
	s.fails("kafka-cluster unregister", "unknown command")
}

func TestClusterTools(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Setting("cluster.id", "4L6g3nShT-eMCtK--X86sw"))
	require.Equal(t, "Cluster ID: 4L6g3nShT-eMCtK--X86sw\n", s.run("kafka-cluster cluster-id"))
	require.Contains(t, s.run("kafka-cluster list-endpoints"), "127.0.0.1")
	versions := s.run("kafka-broker-api-versions")
	require.Contains(t, versions, s.address+" (id: 1 rack: null isFenced: false) -> (\n\tProduce(0): 0 to 13 [usable: 13],\n")
	require.Contains(t, versions, "\tInitProducerId(22): ")
	s.run("cub kafka-ready 1 30")
}

func TestRecordsPassThroughTheConsoleUnchanged(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pipe("h:1,i:NULL\tk=v=1\r\nh:2\tNULL=\nh:3\tk=NULL", "kafka-console-producer --topic t --compression-codec zstd "+
		"--property parse.key=true --property key.separator== --property parse.headers=true --property null.marker=NULL")
	require.Equal(t, "Offset:0\th:1,i:null\tk\tv=1\nOffset:1\th:2\tnull\t\nOffset:2\th:3\tk\tnull\n",
		s.run("kafka-console-consumer --topic t --from-beginning --max-messages 3 --property print.key=true --property print.headers=true --property print.offset=true"))
	require.Equal(t, "null\n", s.run("kafka-console-consumer --topic t --partition 0 --offset 2 --max-messages 1"))
	require.Empty(t, s.run("kafka-console-consumer --topic t --timeout-ms 50"))
}

func TestGroupResumesAfterWhatWasPrintedAndCanBeRewound(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pipe("a\nb\nc\n", "kafka-console-producer --topic t --sync")
	const consume = "kafka-console-consumer --topic t --group g --from-beginning --max-messages 1"
	require.Equal(t, "a\n", s.run(consume))
	require.Equal(t, "b\n", s.run(consume))
	require.Equal(t, "g\n", s.run("kafka-consumer-groups --list"))
	require.Equal(t, `
GROUP           TOPIC           PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG             CONSUMER-ID     HOST            CLIENT-ID
g               t               0          2               3               1               -               -               -
`, s.run("kafka-consumer-groups --describe --group g"))
	require.Contains(t, s.run("kafka-consumer-groups --describe --all-groups --state"), "Empty")

	for target, want := range map[string]string{
		"--to-earliest": "0", "--to-latest": "3", "--to-current": "2", "--to-offset 9": "3", "--shift-by -1": "1",
		"--to-datetime 2001-01-01T00:00:00.000": "0", "--to-datetime 2201-01-01T00:00:00+02:00": "3",
	} {
		require.Equal(t, want, strings.Fields(s.run("kafka-consumer-groups --reset-offsets --group g --all-topics " + target))[7], target)
	}
	s.run("kafka-consumer-groups --reset-offsets --group g --topic t:0 --to-earliest --execute")
	require.Equal(t, "a\n", s.run(consume))
	s.run("kafka-consumer-groups --delete --group g")
	s.fails("kafka-consumer-groups --describe --group g", "does not exist")
}

func TestTheProducerReadsLinesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, input := range []string{"\ufeffa:1\r\nb:2\r\n", "\xff\xfea\x00:\x001\x00\r\x00\n\x00b\x00:\x002\x00", "a:1\rb:2\r"} {
		s.pipe(input, "kafka-console-producer --topic t --property parse.key=true --property key.separator=:")
	}
	require.Equal(t, strings.Repeat("a\t1\nb\t2\n", 3), s.run("kafka-console-consumer --topic t --from-beginning --max-messages 6 --property print.key=true"))
}
