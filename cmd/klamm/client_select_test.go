package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestConsumeStopsBeforeAPosition(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pipe(`{"value":"a","timestamp":1000}`+"\n"+`{"value":"b","timestamp":2000}`+"\n"+`{"value":"c"}`+"\n"+`{"value":"d"}`, "produce t --json")
	for flags, want := range map[string]string{
		"--until 2": "a\nb\n", "--from 1 --until -1": "b\nc\n", "--from 3 --until 1": "", "--until 99": "a\nb\nc\nd\n",
		"--until 1970-01-01T00:00:02Z": "a\n", "--until earliest": "",
	} {
		require.Equal(t, want, s.run("consume t "+flags), flags)
	}
	require.Equal(t, "a\n", s.run("consume t -g g --until 1"))
	require.Equal(t, "b\nc\nd\n", s.run("consume t -g g -e"))
	s.fails("", "consume t --until soon", `--until "soon"`)
}

func TestConsumeFiltersAndCountsWhatItPrints(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.pipe("a:1\nb:2\nab:3\nb:4\n", "produce t -K :")
	require.Equal(t, "2\n3\n", w.run("consume t --key b -n 2"))
	require.Equal(t, "4\n", w.run("consume t -e --key ^b --value [34] -g g"))
	require.EqualValues(t, 0, w.rows("groups lag g")[0]["lag"])
	w.fails("", "consume t --value (", "--value is a regular expression")

	w.add("o-value", "order.avsc", avroRecord("Order", idField))
	w.pipe(`{"id":1}`+"\n"+`{"id":2}`, w.at("produce o --schema o-value"))
	require.Equal(t, `{"id":2}`+"\n", w.run(w.at(`consume o -e --decode --value "id":2`)))
	require.Empty(t, w.run(`consume o -e --value "id":2`))
}

func TestConsumeReadsTheTopicsOfAPattern(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for _, topic := range []string{"orders-1", "orders-2", "old-orders-1"} {
		s.pipe("x\n", "produce "+topic)
	}
	require.Equal(t, "x\nx\n", s.run("consume --pattern orders-.* -e"))
	require.Equal(t, "x\nx\n", s.run("consume --pattern orders-.* -n 2 -g g"))
	require.Len(t, s.rows("groups lag g"), 2)
	s.fails("", "consume --pattern orders -e", "no topic's whole name matches")
	s.fails("", "consume --pattern *", "regular expression")
	s.fails("", "consume t --pattern t", "or else give --pattern")

	printed := make(chan string)
	go func() {
		out, _ := s.try("", "consume --pattern new.* -n 1 --json")
		printed <- out
	}()
	s.pipe("y\n", "produce newer")
	require.Contains(t, <-printed, `"topic":"newer"`)
}

func TestPurgeEmptiesATopicAndKeepsItsOffsets(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 2))
	s.pipe("a\n", "produce t --partition 0")
	s.pipe("b\n", "produce t --partition 1")
	s.fails("", "topics purge t missing", "topic missing")
	require.Equal(t, "topic t: purged\n", s.run("topics purge t:0"))
	require.Equal(t, "b\n", s.run("consume t -e"))
	s.run("topics purge t")
	s.pipe("c\n", "produce t --partition 0")
	require.Equal(t, "1c", s.run("consume t -e -f %o%v"))
	s.run("topics create compacted -c cleanup.policy=compact")
	s.fails("", "topics purge compacted", "cleanup.policy")
}

func TestDescribeAllShowsEverySettingOrEveryTopic(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("a", 2))
	s.run("topics create b -c retention.ms=5")
	require.NotContains(t, s.run("topics describe a"), "cleanup.policy")
	var one struct{ Settings map[string]string }
	require.NoError(t, json.Unmarshal([]byte(s.run("topics describe a --all --json")), &one))
	require.Equal(t, "delete", one.Settings["cleanup.policy"])
	rows := s.rows("topics describe --all")
	require.Len(t, rows, 2)
	require.Len(t, rows[0]["partitions"], 2)
	require.Equal(t, "5", rows[1]["settings"].(map[string]any)["retention.ms"])
	s.fails("", "topics describe", "usage")
}

func TestResetCopiesAnotherGroupsOffsets(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pipe("a\nb\nc\n", "produce t")
	s.pipe("x\n", "produce u")
	s.run("consume t -g old -n 2")
	s.run("groups reset new --from-group old")
	s.fails("", "groups lag new", "group new")
	s.run("groups reset new --from-group old -t t -t u --execute")
	require.Len(t, s.rows("groups lag new"), 1)
	require.Equal(t, "c\n", s.run("consume t -g new -e"))

	s.run("topics purge t")
	require.Contains(t, s.run("groups reset third --from-group old --json"), `"to": 3`)
	s.fails("", "groups reset new --from-group old -t u", "no offsets to copy")
	s.fails("", "groups reset new --from-group nobody", "--from-group nobody")
	s.fails("", "groups reset new --from-group old --to 0", "from-group")
}
