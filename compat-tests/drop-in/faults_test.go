package dropin

import (
	"context"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// server is a throwaway klamm serve, found as a script finds it: by what it prints.
type server struct {
	*rig.Process
	t                       *testing.T
	binary, bootstrap, http string
}

func serve(t *testing.T, binary string, flags ...string) server {
	s := server{t: t, binary: binary}
	s.Process = rig.Start(t, "klamm serve", exec.Command(binary, append([]string{"serve", "--ephemeral", "--listen", "127.0.0.1:0"}, flags...)...))
	announcement := regexp.MustCompile(`(?m)^bootstrap\.servers=(.+)\n.+\n(?:.* (http://.+)\n)?`)
	s.Await("its addresses", func() bool { return announcement.MatchString(s.Log()) })
	found := announcement.FindStringSubmatch(s.Log())
	s.bootstrap, s.http = found[1], found[2]
	return s
}

func (s server) run(args ...string) string {
	s.t.Helper()
	return output(s.t, exec.Command(s.binary, args...))
}

func (s server) fault(line string) *exec.Cmd {
	return exec.Command(s.binary, strings.Fields("fault "+line+" --http "+s.http)...)
}

func TestFaultCommandDisturbsAnotherProcess(t *testing.T) {
	klamm := serve(t, rig.Binary(t), "--faults", "--http", "127.0.0.1:0", "--brokers", "3", "--topic", "orders:1:3")
	fault := func(line string) string { return strings.Join(strings.Fields(output(t, klamm.fault(line))), " ") }
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	client := rig.Client(t, strings.Split(klamm.bootstrap, ","), kgo.DefaultProduceTopic("orders"), kgo.ConsumeTopics("orders"))
	send := func(value string) error { return client.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr() }

	fault("fail INVALID_RECORD --api Produce --topic orders --times 1")
	require.ErrorIs(t, send("refused"), kerr.InvalidRecord)
	require.NoError(t, send("first"))
	fault("clear")

	fault("drop --api Produce --times 1")
	require.NoError(t, send("sent twice"))
	require.Contains(t, fault(""), "1/1")
	fault("clear")

	require.Contains(t, fault("move-leader orders 0 --to 2"), "broker 2 leads orders-0")
	require.Contains(t, fault("kill 2"), "stopped - 2")
	require.NoError(t, send("without its leader"))
	require.Equal(t, "no fault is in force", fault("restart"))

	var values []string
	for len(values) < 3 {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	require.Equal(t, []string{"first", "sent twice", "without its leader"}, values)
	require.NoError(t, klamm.Stop())
}

func TestFaultCommandIsRefusedWithoutTheFlag(t *testing.T) {
	klamm := serve(t, rig.Binary(t), "--http", "127.0.0.1:0", "--topic", "orders")
	said, err := klamm.fault("kill 1").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(said), "--faults")
	require.Contains(t, klamm.run("topics", "-b", klamm.bootstrap), "orders")
}
