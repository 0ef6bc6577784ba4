package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestAPipeGetsBackTheVeryBytes(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	input := "plain\n\n\x1b[2J\xff\x00\r.\n" + strings.Repeat("x", 900_000) + "\n"
	s.pipe(input, "produce raw")
	require.Equal(t, input, s.run("consume raw -e"))
	input = "\xff\xfe\r\n" + input
	s.pipe(input, "produce whole --whole -z zstd")
	require.Equal(t, input, s.run("consume whole -n 1 -f %v"))
}

func TestLinesMayBeAsLongAsTheTopicAllows(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("big", 1))
	long := strings.Repeat("x", 3<<20) + "\n"
	s.fails("first\n"+long, "produce big", "line 2 is longer", "max.message.bytes=BYTES")
	s.run("topics alter big -c max.message.bytes=4000000")
	s.pipe(long, "produce big")
	require.Equal(t, "first\n"+long, s.run("consume big -e"))
}

func TestLinesBeforeAFailedOneAreStored(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("big", 1))
	s.fails(`{"value":"first"}`+"\n"+`{"value":"`+strings.Repeat("x", 1100<<10)+`"}`+"\n", "produce big --json", "line 2")
	require.Equal(t, "first\n", s.run("consume big -e"))
}

func TestJSONCopiesRecordsExactly(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("a", 1), brokertest.Topic("b", 1))
	s.pipe("k:v:w\n\xff:\xfe\n:\u009b\ngone:\n", "produce a -K : -H trace=\xfd -H empty= --tombstones")
	s.pipe(`{"value":{"n": 1},"timestamp":5}`+"\n\n"+`{"key":"","value":""}`, "produce a --json")
	lines := s.run("consume a -e --json")
	for _, want := range []string{`"key":"k","value":"v:w"`, `"keyBase64":"/w=="`, `"key":"","value":"\u009b"`, `"key":"gone","value":null`,
		`"timestamp":5,"key":null,"value":"{\"n\": 1}"`, `{"key":"empty","value":""}`, `"key":"","value":""`} {
		require.Contains(t, lines, want)
	}
	s.pipe(lines, "produce b --json")
	require.Equal(t, strings.ReplaceAll(lines, `"topic":"a"`, `"topic":"b"`), s.run("consume b -e --json"))

	s.fails(`{"order":1}`, "produce a --json", "line 1", "leave out --json")
	s.fails("k:v\nbare\n", "produce a -K :", "line 2 lacks")
	s.fails("x", "produce a -p 4", "no partition 4")
}

func TestConsumeStartsWhereItIsTold(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 2))
	s.pipe("a\nb\nc\n", "produce t -p 1")
	for line, want := range map[string]string{
		"t -e --from -2": "b\nc\n", "t -n 1 --from -1": "c\n", "t:1 --from 1 -n 1": "b\n", "t --from 2 -n 1": "c\n",
		"t:0 -e": "", "t -e --from latest": "", "t -e --from 1h": "a\nb\nc\n", "t -n 1 --from 1h": "a\n", "t -n 0": "",
	} {
		require.Equal(t, want, s.run("consume "+line), line)
	}
	require.Equal(t, "a\nb\n", s.run("consume t -g app -n 2"))
	require.Equal(t, "c\n", s.run("consume t -g app -e"))
	require.Empty(t, s.run("consume t -g app -e"))
	s.fails("", "consume missing", "topic missing", "klamm topics create")
}

func TestExitIsReachedPastMarkersAndAbortedRecords(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 1))
	write := func(id, value string) *kgo.Client {
		producer := s.client(kgo.TransactionalID(id))
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
		return producer
	}
	require.NoError(t, write("a", "committed").EndTransaction(t.Context(), kgo.TryCommit))
	require.Equal(t, "committed\n", s.run("consume t -e"))

	// The last stable offset then comes right after a record that is never handed over.
	aborted := write("b", "aborted")
	write("c", "open")
	require.NoError(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	out, err := s.try("", "consume t -e --timeout 3s")
	require.Equal(t, "committed\n", out)
	require.ErrorContains(t, err, "stopped at offset 3 of")
	require.Equal(t, "committed\naborted\nopen\n", s.run("consume t -e --uncommitted"))
}

func TestAClosedPipeIsNoErrorAndCommitsNothingUnseen(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.pipe("a\n", "produce t")
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	require.NoError(t, s.execute("", writer, "consume", "t", "-g", "app", "-b", s.address))
	require.Equal(t, "a\n", s.run("consume t -g app -e"))
}

func TestAGroupKeepsItsPlaceInQuietPartitions(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 2))
	s.pipe("before\n", "produce t -p 1")
	require.Empty(t, s.run("consume t -g app -e --from latest"))
	s.pipe("a\n", "produce t -p 0")
	s.pipe("b\n", "produce t -p 1")
	require.ElementsMatch(t, []string{"a", "b"}, strings.Fields(s.run("consume t -g app -e --from latest")))

	// One that stops early is placed in the partitions that it has printed nothing of.
	first := s.run("consume t -g other -n 1 --from -1")
	require.ElementsMatch(t, []string{"a", "b"}, strings.Fields(first+s.run("consume t -g other -e --from latest")))
}

func TestEmptyInputIsOneRecordOnlyAsAWhole(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 1))
	s.pipe("", "produce t -k none --tombstones")
	s.pipe("", "produce t -k gone --whole --tombstones")
	s.pipe("", "produce t -k empty --whole")
	require.Regexp(t, `^[^\n]*"key":"gone","value":null[^\n]*\n[^\n]*"key":"empty","value":""[^\n]*\n$`, s.run("consume t -e --json"))
}

func TestADamagedBatchIsAnErrorAfterTheRecordsBeforeIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	running, err := broker.Start(t.Context(), broker.Config{DataDir: dir, Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer running.Close()
	s := shell{t, running.Addrs()[0]}
	for _, line := range []string{"sound", "damaged", "beyond"} {
		s.pipe(line, "produce t")
	}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(filepath.ToSlash(path), "t-0/00000000000000000000.log") {
			return err
		}
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		segment, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		defer segment.Close()
		_, err = segment.WriteAt([]byte("D"), int64(bytes.Index(content, []byte("damaged"))))
		return err
	}))
	for _, line := range []string{"consume t", "consume t -e"} {
		out, err := s.try("", line)
		require.Equal(t, "sound\n", out)
		require.ErrorContains(t, err, "t-0 has records that cannot be read")
		require.ErrorContains(t, err, "--from OFFSET")
	}
	require.Equal(t, "sound\n", s.run("consume t -n 1"))
	require.Equal(t, "beyond\n", s.run("consume t:0 -e --from 2"))
}

func TestABrokersWordOfDamageIsAnErrorAndALeadersMoveIsNot(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Faults())
	s := shell{t, cluster.Addrs()[0]}
	s.pipe("a\n", "produce t")
	_, err := cluster.Faults().Disturb(broker.Requests{API: "Fetch", Error: "NOT_LEADER_OR_FOLLOWER", Times: 2})
	require.NoError(t, err)
	require.Equal(t, "a\n", s.run("consume t -n 1"))
	_, err = cluster.Faults().Disturb(broker.Requests{API: "Fetch", Error: "CORRUPT_MESSAGE"})
	require.NoError(t, err)
	s.fails("", "consume t", "t-0 has records that cannot be read", "CORRUPT_MESSAGE")
}

func TestJSONThatWouldBeStoredChangedIsRefused(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.fails("{\"value\":\"café\"}\n{\"value\":\"caf\xe9\"}\n", "produce t --json", "line 2 is not UTF-8", "valueBase64")
	s.fails(`{"value":"caf\udce9"}`, "produce t --json", `\udce9 is half a surrogate pair`, "valueBase64")
	require.Equal(t, "café\n", s.run("consume t -e"))
}
