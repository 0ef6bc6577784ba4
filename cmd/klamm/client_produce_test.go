package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/klamm/klamm/broker/brokertest"
)

// placed returns a topic's records as lines of partition, offset, key and value.
func (s shell) placed(topic string) []string {
	s.t.Helper()
	return strings.Fields(s.run("consume -e -f %p/%o/%k/%v{hex}\\n " + topic))
}

func TestAFileGivesTheSameRecordsHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Setting("num.partitions", "6"))
	for kind, file := range []struct{ flags, clean string }{
		{"-k one", "paid\n\ncafé 😀\n"},
		{"-K :", "ann:paid\nzoë:café 😀\n"},
		{"--json", `{"key":"ann","value":"paid\r\n"}` + "\n" + `{"key":"zoë","value":{"café":"😀"}}` + "\n"},
		{"--json --whole", "{\n\"key\":\"ann\",\n\"value\":\"café\"\n}\n"},
	} {
		windows := strings.ReplaceAll(file.clean, "\n", "\r\n")
		powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		s.pipe(file.clean, fmt.Sprint("produce clean", kind, " ", file.flags))
		want := s.placed(fmt.Sprint("clean", kind))
		require.NotEmpty(t, want)
		for form, saved := range []string{"\ufeff" + windows, powerShell, strings.TrimSuffix(windows, "\r\n")} {
			topic := fmt.Sprintf("saved%d%d", kind, form)
			require.Empty(t, s.notes(saved, "produce "+topic+" "+file.flags))
			require.ElementsMatch(t, want, s.placed(topic), "%q", saved)
		}
	}
	s.pipe("\r\nann:paid\r\n \r\nzoë:café 😀\r\n\r\n", "produce spaced -K :")
	require.ElementsMatch(t, s.placed("clean1"), s.placed("spaced"))
	require.Contains(t, s.run("consume saved10 -e -f <%k|%v>"), "<ann|paid>")
}

func TestALineThatMayBeMisreadIsNamedAndKeptWhole(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 1))
	var all string
	for input, warning := range map[string]string{
		"a\ncaf\xe9\nth\xe9\n": "line 2 is not UTF-8",
		"a\x00\n":              "line 1 has NUL bytes",
		"a\n\ufeffb\n":         "line 2 begins with a byte-order mark",
	} {
		require.Regexp(t, "^warning: "+warning+".*\n$", s.notes(input, "produce t"))
		all += input
	}
	require.Regexp(t, `^warning: line 1 has U\+FFFD.*\n$`, s.notes("\xff\xfe\x3d\xd8\n\x00", "produce t"))
	require.Regexp(t, `^warning: the input has U\+FFFD.*\n$`, s.notes("\n{\"value\":\"\ufffd\"}\n", "produce t --json"))
	all += "\ufffd\n\ufffd\n"
	s.fails("a\rb\r", "produce t", "line 1 has carriage returns but no line feed")
	s.fails("{\x00}\x00\n\x00", "produce t --json", "line 1 has NUL bytes, as UTF-16")
	s.pipe("\ufeff{\"value\":\"a\"}\r\n\ufeff{\"value\":\"b\"}\r\n", "produce t --json")
	require.Equal(t, all+"a\nb\n", s.run("consume t -e"))
}

// dump fills four of the six partitions of a topic, against the keys' hashes, and returns it in JSON.
func (s shell) dump() string {
	s.run("topics create source -p 6")
	for partition := range 4 {
		s.pipe("a:1\nb:2\n", fmt.Sprint("produce source -K : -p ", partition))
		s.pipe("no key\n", fmt.Sprint("produce source -p ", partition))
	}
	return s.run("consume source -e --json")
}

func TestACopyKeepsPartitions(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("same", 6), brokertest.Topic("wider", 9))
	dump := s.dump()
	require.Empty(t, s.notes(dump, "produce same --json"))
	require.Empty(t, s.notes(dump, "produce missing --json"))
	require.Regexp(t, "^[^\n]*has 9 where their source has 6[^\n]*\n$", s.notes(dump, "produce wider --json"))
	for _, topic := range []string{"same", "missing", "wider"} {
		require.ElementsMatch(t, s.placed("source"), s.placed(topic), topic)
	}
	require.Regexp(t, `missing +6 `, s.run("topics"))
}

func TestACopyThatCannotKeepPartitionsWritesNothing(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("narrow", 5), brokertest.Setting("auto.create.topics.enable", "false"))
	dump := s.dump()
	s.fails(dump, "produce narrow --json", "line 1 cannot keep its partition", "topics alter narrow -p 6", "--partition -1")
	s.fails(`{"partition":2147483647}`, "produce narrow --json", "takes 2147483648 partitions")
	s.fails(`{"partition":-2}`, "produce narrow --json", "negative")
	s.fails(`{"partition":2,"partitionCount":2}`, "produce narrow --json", "does not reach")
	require.Empty(t, s.placed("narrow"))
	s.fails(dump, "produce missing --json", "auto.create.topics.enable", "topics create missing -p 6")
	s.fails(`{"partition":0}`, "produce missing --json", "no partitionCount", "topics create missing")
	require.NotContains(t, s.run("topics"), "missing")
}

func TestJSONIsPlacedByKeyWithoutAPartitionOrWhenAsked(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Setting("num.partitions", "3"))
	s.pipe("a:1\nb:2\nd:3\n", "produce plain -K :")
	s.pipe(`{"key":"a","value":"1"}`+"\n"+`{"key":"b","value":"2","partition":null}`+"\n"+`{"key":"d","value":"3","partition":-1}`, "produce bare --json")
	require.ElementsMatch(t, s.placed("plain"), s.placed("bare"))

	s.run("topics create source -p 6")
	s.pipe("a:1\nb:2\nd:3\n", "produce source -K : -p 5")
	dump := s.run("consume source -e --json")
	s.pipe(dump, "produce rehashed --json -p -1")
	require.ElementsMatch(t, s.placed("plain"), s.placed("rehashed"))
	s.pipe(dump, "produce pinned --json -p 1")
	require.Equal(t, "1\n2\n3\n", s.run("consume pinned:1 -e"))

	s.pipe(`{"value":"anywhere"}`+"\n"+`{"value":"there","partition":2}`, "produce mixed --json")
	require.Contains(t, s.run("consume mixed:2 -e"), "there\n")
}
