package cluster

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// timeStart returns the time from exec until three brokers in one process say that they are ready.
func timeStart(t *testing.T, dir string) time.Duration {
	output, input, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	command := exec.Command(rig.Binary(t), "serve", "--brokers", "3", "--data-dir", dir, "--listen", "127.0.0.1:0", "--http", "off", "--topic", "orders:6:3")
	command.Stdout = input

	began := time.Now()
	process := rig.Start(t, "klamm", command)
	require.NoError(t, input.Close())
	line, err := bufio.NewReader(output).ReadString('\n')
	elapsed := time.Since(began)
	require.NoError(t, err)

	addrs := strings.Split(strings.TrimSpace(strings.TrimPrefix(line, "bootstrap.servers=")), ",")
	require.Len(t, addrs, 3)
	for _, addr := range addrs {
		require.Len(t, ask[*kmsg.MetadataResponse](t, &rig.Node{Addr: addr}, kmsg.NewPtrMetadataRequest()).Brokers, 3)
	}
	require.NoError(t, process.Stop())
	return elapsed.Round(time.Millisecond)
}

func TestThreeBrokersInOneProcessAreReadyTogether(t *testing.T) {
	var first, again []time.Duration
	for range 9 {
		dir := t.TempDir()
		first, again = append(first, timeStart(t, dir)), append(again, timeStart(t, dir))
	}
	slices.Sort(first)
	slices.Sort(again)
	t.Logf("--brokers 3, exec to ready (the aim is under 500ms): new directory %v, slowest %v; restart %v, slowest %v", first[4], first[8], again[4], again[8])
}
