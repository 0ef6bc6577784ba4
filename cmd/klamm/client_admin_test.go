package main

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestTopicsAreCreatedShownAlteredAndDeleted(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	require.Equal(t, "[]\n", s.run("topics --json"))
	require.Equal(t, "topic orders: created\ntopic b: created\n", s.run("topics create orders b -p 2 -c retention.ms=60000"))
	s.pipe("1\n2\n3\n", "produce orders -p 1")
	require.Equal(t, ""+
		"TOPIC   PARTITIONS  REPLICAS  UNDER-REPLICATED  RECORDS\n"+
		"b                2         1                 0        0\n"+
		"orders           2         1                 0        3\n", s.run("topics"))
	require.Regexp(t, `(?s)1 +1 +1 +1 +0 +3\n.*retention.ms +60000`, s.run("topics describe orders"))

	s.run("topics alter orders -p 3 --unset retention.ms -c cleanup.policy=compact")
	require.EqualValues(t, 3, s.rows("topics list")[1]["partitions"])
	described := s.run("topics describe orders --json")
	require.Contains(t, described, `"cleanup.policy": "compact"`)
	require.NotContains(t, described, "retention.ms")

	s.fails("", "topics create b", "topic b", "--if-not-exists")
	require.Equal(t, "exists", s.rows("topics create b --if-not-exists")[0]["result"])
	s.fails("", "topics alter b -c retention.ms=soon", "retention.ms")
	s.fails("", "topics delete missing b", "topic missing", "klamm topics lists")
	require.Len(t, s.rows("topics"), 1, "one failure does not stop the rest")
	s.fails("", "topics describe", "usage: klamm topics describe TOPIC")
	s.fails("", "topics orders", "unknown command")
}

func TestGroupsOfEitherProtocolShowLagAndMembers(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("orders", 1))
	s.pipe("1\n2\n3\n", "produce orders")
	for group, protocol := range map[string][]kgo.Opt{"classic": nil, "consumer": {kgo.ServerSideBalancer()}} {
		member := s.client(append(protocol, kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"), kgo.ClientID("app\x1b[2J"), kgo.DisableAutoCommit())...)
		require.NoError(t, member.CommitRecords(t.Context(), member.PollRecords(t.Context(), 1).Records()...))
		require.Regexp(t, group+` +orders +0 +1 +3 +2 +\S+\n`, s.run("groups lag "+group))
		require.Regexp(t, `app\\x1b\[2J +127.0.0.1 +orders:0\n`, s.run("groups members "+group))
		s.fails("", "groups reset --to earliest --execute "+group, "has members")
		s.fails("", "groups delete "+group, "stop its members")
	}
	rows := s.rows("groups")
	require.Len(t, rows, 2)
	for _, row := range rows {
		require.Equal(t, map[string]any{"group": row["group"], "type": row["group"], "state": "Stable", "members": 1.0, "lag": 2.0, "topics": []any{"orders"}}, row)
	}
	s.fails("", "groups lag nobody", "group nobody", "klamm groups lists")
}

func TestResetChangesNothingUntilExecuted(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("orders", 1))
	s.pipe(`{"timestamp":1000,"value":"a"}`+"\n"+`{"timestamp":86400000,"value":"b"}`+"\n"+`{"value":"c"}`, "produce orders --json")
	s.run("consume orders -g app -e")
	committed := func() any { return s.rows("groups lag app")[0]["committed"] }
	require.Equal(t, "TOPIC   PARTITION  FROM  TO\norders          0     3   0\n", s.run("groups reset app --to earliest"))
	require.EqualValues(t, 3, committed())
	for _, step := range []struct {
		to   string
		want int
	}{{"-2", 1}, {"+1", 2}, {"+9223372036854775807", 3}, {"earliest", 0}, {"1970-01-02", 1}, {"1h", 2}, {"99", 3}, {"0", 0}, {"latest", 3}} {
		s.run("groups reset app --execute --to " + step.to)
		require.EqualValues(t, step.want, committed(), step.to)
	}
	s.fails("", "groups reset app --to soon", "earliest, latest")
	s.fails("", "groups reset app --to 0 -t orders:7", "no partition 7")
	s.fails("", "groups reset new --to 0", "--topic")
	s.run("groups reset new --to 2 -t orders --execute")
	require.Equal(t, "c\n", s.run("consume orders -g new -e"))
	require.Equal(t, "group app: deleted\n", s.run("groups delete app"))
}

func TestCompletionOffersTheClustersNames(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("orders", 1), brokertest.Topic("payments", 1))
	s.run("groups reset billing --to 0 -t orders --execute")
	complete := func(line string) string {
		var out strings.Builder
		require.NoError(t, s.execute("", &out, strings.Split("__complete "+strings.ReplaceAll(line, "$B", s.address), " ")...))
		return out.String()
	}
	require.Equal(t, "orders\n:4\n", complete("consume -b $B o"))
	require.Equal(t, "payments\n:4\n", complete("topics delete -b $B orders "))
	require.Equal(t, "billing\n:4\n", complete("groups lag -b $B "))
	require.Equal(t, "billing\n:4\n", complete("consume -b $B orders --group b"))
}

func TestErrorsSayHowToConnect(t *testing.T) {
	t.Parallel()
	s := newShell(t,
		brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT"),
		brokertest.Setting("sasl.enabled.mechanisms", "PLAIN"),
		brokertest.Setting("listener.name.plaintext.plain.sasl.jaas.config", `org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";`))
	require.Equal(t, "[]\n", s.run("topics --json -u app --password secret"))
	s.fails("", "topics", "--user")
	s.fails("", "topics -u app", "KLAMM_PASSWORD")
	s.fails("", "topics -u app --password wrong", "check --user")
	s.fails("", "topics -u app --password secret --sasl scram-sha-256", "pass --sasl")
	s.fails("", "topics --tls", "--tls")

	vacant, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, vacant.Close())
	shell{t, vacant.Addr().String()}.fails("", "topics", "klamm serve")
}

func TestJSONHasTheFieldsThatScriptsRead(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Setting("offsets.topic.num.partitions", "1"))
	prints := func(line, want string) { t.Helper(); require.JSONEq(t, want, s.run(line+" --json"), line) }
	prints("topics create t", `[{"name": "t", "result": "created"}]`)
	s.pipe(`{"timestamp": 1769860800000, "key": "k", "value": "v", "headers": [{"key": "h", "value": "1"}]}`, "produce t --json")
	prints("consume t -e -g g", `{"topic": "t", "partition": 0, "offset": 0, "timestamp": 1769860800000, "key": "k", "value": "v",
		"headers": [{"key": "h", "value": "1"}], "partitionCount": 1}`)
	prints("topics list", `[{"topic": "t", "partitions": 1, "replicas": 1, "underReplicated": 0, "records": 1}]`)
	prints("topics describe t", `{"topic": "t", "settings": {}, "partitions": [{"partition": 0, "leader": 1, "replicas": [1], "isr": [1], "start": 0, "end": 1}]}`)
	prints("groups list", `[{"group": "g", "type": "classic", "state": "Empty", "members": 0, "topics": ["t"], "lag": 0}]`)
	prints("groups lag g", `[{"group": "g", "topic": "t", "partition": 0, "committed": 1, "end": 1, "lag": 0, "member": ""}]`)
}
