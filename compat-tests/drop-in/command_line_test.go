package dropin

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// toolShell runs klamm's commands, its stand-ins and Kafka's own tools against Apache Kafka.
type toolShell struct {
	*testing.T
	kafka *rig.Cluster
}

// klamm takes the name of klamm or of a stand-in as the line's first word.
func (s toolShell) klamm(input, line string) *exec.Cmd {
	cmd := exec.Command(rig.Binary(s))
	cmd.Args, cmd.Stdin = append(strings.Fields(line), "--bootstrap-server", s.kafka.Bootstrap()), strings.NewReader(input)
	return cmd
}

func (s toolShell) run(input, line string) string { return rig.Run(s, s.klamm(input, line)) }

func (s toolShell) java(input, line string) string {
	cmd := rig.Java(rig.KafkaClasspath(s), append(strings.Fields("org.apache.kafka.tools."+line), "--bootstrap-server", s.kafka.Bootstrap())...)
	cmd.Stdin = strings.NewReader(input)
	return rig.Run(s, cmd)
}

// create returns once each partition's leader answers.
func (s toolShell) create(topic string, partitions int) {
	s.run("", fmt.Sprint("klamm topics create ", topic, " -p ", partitions))
	s.kafka.Nodes[0].AwaitIn(s, "topic "+topic, func() bool { return s.klamm("", "klamm topics describe "+topic).Run() == nil })
}

func (s toolShell) records(topic string) []string {
	return strings.Fields(s.run("", `klamm consume -e -f %p/%o/%k/%v{hex}\n `+topic))
}

func TestTheCommandLineBesideKafkasTools(t *testing.T) {
	kafka := rig.StartKafka(t, rig.Options{Settings: map[string]string{"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1"}})
	t.Run("lines", func(t *testing.T) { toolShell{t, kafka}.compareLines() })
	t.Run("copy", func(t *testing.T) { toolShell{t, kafka}.copyTopic() })
	t.Run("transactions and lag", func(t *testing.T) { toolShell{t, kafka}.compareLag() })
	t.Run("streams group", func(t *testing.T) { toolShell{t, kafka}.describeStreamsGroup() })
}

// Kafka's producer keeps a byte-order mark in the first key, which Klamm differs from on purpose.
func (s toolShell) compareLines() {
	const flags = " --reader-property parse.key=true --reader-property key.separator=:"
	const lines = "ann:paid\r\nbob:\r\ncy:old Mac\rdee:Unix\neve:no last line end"
	for _, topic := range []string{"java", "java-marked", "stand-in", "stand-in-marked", "own"} {
		s.create(topic, 6)
	}
	s.java(lines, "ConsoleProducer --topic java"+flags)
	want := s.records("java")
	require.Len(s, want, 5)
	s.run(lines, "kafka-console-producer --topic stand-in"+flags)
	s.run("\ufeff"+lines, "kafka-console-producer --topic stand-in-marked"+flags)
	s.run("\ufeff"+strings.Replace(lines, "Mac\r", "Mac\r\n", 1), "klamm produce own -K :")
	for _, topic := range []string{"stand-in", "stand-in-marked", "own"} {
		require.ElementsMatch(s, want, s.records(topic), topic)
	}
	s.java("\ufeffann:paid\r\n", "ConsoleProducer --topic java-marked"+flags)
	require.Contains(s, s.records("java-marked")[0], "/\ufeffann/")
}

func (s toolShell) copyTopic() {
	s.create("source", 6)
	for partition := range 4 {
		s.run("a:1\nb:2\n", fmt.Sprint("klamm produce source -K : -p ", partition))
	}
	s.run(s.run("", "klamm consume source -e --json"), "klamm produce copy --json")
	require.ElementsMatch(s, s.records("source"), s.records("copy"))
	require.Contains(s, s.run("", "kafka-topics --describe --topic copy"), "PartitionCount: 6")
}

func (s toolShell) compareLag() {
	s.create("ledger", 1)
	s.create("trimmed", 1)
	producer := rig.Client(s, s.kafka.Addrs(), kgo.TransactionalID("ledger"), kgo.DefaultProduceTopic("ledger"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	begin := func(values ...string) {
		require.NoError(s, producer.BeginTransaction())
		for _, value := range values {
			require.NoError(s, producer.ProduceSync(s.Context(), kgo.StringRecord(value)).FirstErr())
		}
	}
	begin("a", "b")
	require.NoError(s, producer.EndTransaction(s.Context(), kgo.TryCommit))
	large := strings.Repeat("x", 20<<10)
	begin(large, large, large)
	out, err := s.klamm("", "klamm consume ledger -e --timeout 5s").CombinedOutput()
	require.Error(s, err)
	require.Regexp(s, "(?s)^a\nb\n.*stopped at offset 3 of 6: a transaction is still open in partition ledger-0", string(out))
	require.NoError(s, producer.EndTransaction(s.Context(), kgo.TryAbort))
	require.Equal(s, "a\nb\n", s.run("", "klamm consume ledger -e"))

	s.run(strings.Repeat("x\n", 1000), "klamm produce trimmed")
	s.run("", "klamm groups reset g -t ledger -t trimmed --to 2 --execute")
	deleted, err := kadm.NewClient(producer).DeleteRecords(s.Context(), kadm.OffsetsList{{Topic: "trimmed", At: 900}}.Offsets())
	require.NoError(s, err)
	require.NoError(s, deleted.Error())
	require.Regexp(s, `g +ledger +0 +2 +7 +0\b.*\ng +trimmed +0 +2 +1000 +100\b`, s.run("", "klamm groups lag g"))

	rows := func(table string) (rows []string) {
		for line := range strings.Lines(strings.TrimSpace(table)) {
			rows = append(rows, strings.Join(strings.Fields(line), " "))
		}
		return rows
	}
	want := rows(s.java("", "consumer.group.ConsumerGroupCommand --describe --group g"))
	require.Subset(s, want, []string{"g ledger 0 2 7 5 - - -", "g trimmed 0 2 1000 998 - - -"})
	require.ElementsMatch(s, want, rows(s.run("", "kafka-consumer-groups --describe --group g")))
}

func (s toolShell) describeStreamsGroup() {
	s.create("clicks", 2)
	client := rig.Client(s, s.kafka.Addrs())
	heartbeat := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	heartbeat.Group, heartbeat.MemberID, heartbeat.ProcessID, heartbeat.RebalanceTimeoutMillis = "counter", "m1", new("process"), 60_000
	heartbeat.ActiveTasks, heartbeat.StandbyTasks, heartbeat.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	heartbeat.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
		Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{"clicks"}}},
	}
	s.kafka.Nodes[0].AwaitIn(s, "the member's tasks", func() bool {
		coordinator := kadm.NewClient(client).FindGroupCoordinators(s.Context(), "counter")["counter"]
		response, err := heartbeat.RequestWith(s.Context(), client.Broker(int(coordinator.NodeID)))
		if err != nil || response.ErrorCode != 0 {
			return false
		}
		heartbeat.MemberEpoch, heartbeat.Topology = response.MemberEpoch, nil
		return len(response.ActiveTasks) > 0
	})
	require.Regexp(s, `counter +m1 .* clicks:0,1\n`, s.run("", "klamm groups members counter"))
}
