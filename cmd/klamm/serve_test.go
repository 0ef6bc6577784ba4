package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/testkit/parallel"

	"github.com/klamm/klamm/broker"
)

// asKlamm makes the test binary the command, for tests that need a process of its own.
const asKlamm = "KLAMM_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asKlamm) != "" {
		main()
	}
	// Under nohup, or in a script's background, these are ignored, and the tests' processes
	// would inherit that. A signal that is caught has its default action in a child.
	for _, inherited := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(inherited) {
			signal.Notify(make(chan os.Signal, 1), inherited)
		}
	}
	parallel.MostlyWaiting()
	m.Run()
}

func executeLine(ctx context.Context, out, errOut io.Writer, line string) error {
	command := newRootCommand()
	command.SetArgs(strings.Fields(line))
	command.SetOut(out)
	command.SetErr(errOut)
	return command.ExecuteContext(ctx)
}

// startServing returns the two lines that announce a broker, and what stops it.
func startServing(t *testing.T, line string) (addresses, ready string, stop func() error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := executeLine(ctx, writer, io.Discard, line)
		writer.CloseWithError(err)
		done <- err
	}()
	lines := bufio.NewReader(reader)
	first, err := lines.ReadString('\n')
	require.NoError(t, err)
	ready, err = lines.ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	addresses, found := strings.CutPrefix(strings.TrimSpace(first), "bootstrap.servers=")
	require.True(t, found, first)
	return addresses, strings.TrimSpace(ready), func() error { cancel(); return <-done }
}

func TestEphemeralClusterTellsAScriptItsAddressesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	addresses, ready, stop := startServing(t, "--ephemeral --listen 127.0.0.1:0 --http off --brokers 2 --topic t:3:2")
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(strings.Split(addresses, ",")...))
	require.NoError(t, err)
	defer admin.Close()
	topics, err := admin.ListTopics(t.Context())
	require.NoError(t, err)
	require.Len(t, topics["t"].Partitions, 3)
	require.Equal(t, 2, topics["t"].Partitions.NumReplicas())

	dir := ready[strings.LastIndexByte(ready, ' ')+1:]
	require.DirExists(t, dir)
	require.NoError(t, stop())
	require.NoDirExists(t, dir)
}

func TestServeSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	address, _, stop := startServing(t, "serve --listen 127.0.0.1:0 --http off --data-dir "+dir)
	defer func() { require.NoError(t, stop()) }()
	for flags, want := range map[string]string{
		"--data-dir " + dir:                       "is in use by process",
		"--ephemeral --listen " + address:         address[strings.LastIndexByte(address, ':'):],
		"--ephemeral --data-dir " + dir:           "exclude each other",
		"--ephemeral --listen 9092":               "is not HOST:PORT",
		"--ephemeral --http on":                   "is not HOST:PORT",
		"--ephemeral --topic t:0":                 "NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]]",
		"--ephemeral --brokers 0":                 "at least 1",
		"--ephemeral --override num.partitions":   "is not KEY=VALUE",
		"--ephemeral --override num.partitions=x": "num.partitions must be a whole number",
		"--ephemeral --log-level loud":            "--log-level",
		"--ephemeral missing.properties":          "missing.properties",
	} {
		err := executeLine(t.Context(), io.Discard, io.Discard, "serve --listen 127.0.0.1:0 --http off "+flags)
		require.ErrorContains(t, err, want, flags)
	}
	require.ErrorContains(t, executeLine(t.Context(), io.Discard, io.Discard, "serv"), "serve")
}

func TestLogKeepsAClientsTextOnOneHarmlessLine(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	writer, err := (&logFlags{level: "info", format: "text"}).writer(&out)
	require.NoError(t, err)
	_, err = io.WriteString(writer, `{"level":"warn","client":"a\nb","message":"no topic \u001b[2J\nforged"}`+"\n")
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(out.String(), ` WRN no topic \x1b[2J\nforged client="a\nb"`+"\n"), out.String())
}

func TestConfigPrintsEachValueWithItsOrigin(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("s.properties", []byte("log.retention.hours=1 # an hour\nssl.key.password=secret\nnum.io.threads=4\n"), 0o600))
	t.Setenv("KAFKA_NUM_PARTITIONS", "6")
	var out, errOut strings.Builder
	require.NoError(t, executeLine(t.Context(), &out, &errOut, "config s.properties --override broker.rack=a"))
	printed := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"s.properties:1 log.retention.ms=3600000 (from log.retention.hours)", "s.properties:2 ssl.key.password=[hidden]",
		"s.properties:3 num.io.threads=4 (no effect)", "$KAFKA_NUM_PARTITIONS num.partitions=6", "override broker.rack=a", "default node.id=1",
	} {
		require.Contains(t, printed, want)
	}
	require.Contains(t, errOut.String(), "warning: s.properties:1: log.retention.hours has a comment")
	require.NoDirExists(t, "klamm-data")
}

func FuzzTopicFlag(f *testing.F) {
	f.Add("orders:3:2")
	f.Add(":0:99999:")
	f.Fuzz(func(t *testing.T, text string) {
		if topics, err := broker.ParseTopics(text); err == nil && len(topics) == 1 {
			topic := topics[0]
			require.NotEmpty(t, topic.Name)
			require.Equal(t, strings.Count(text, ":") > 0, topic.Partitions > 0)
			require.Equal(t, strings.Count(text, ":") > 1, topic.Replicas > 0)
		}
	})
}
