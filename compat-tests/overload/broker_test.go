package overload

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const (
	mib = 1 << 20
	// bystanderPatience is the longest that the bystander's produce may take.
	bystanderPatience = 3 * time.Second
)

// makeCgroup returns the directory of a new cgroup with a memory limit. Under cgroup v1 it lies
// within the test's own. Under v2 a cgroup with processes can have no children, so it lies at the root.
func makeCgroup(t *testing.T, limit int) string {
	own, err := os.ReadFile("/proc/self/cgroup")
	require.NoError(t, err)
	parent, limitFile := "/sys/fs/cgroup", "memory.max"
	for line := range strings.Lines(string(own)) {
		if _, path, found := strings.Cut(strings.TrimSpace(line), ":memory:"); found {
			parent, limitFile = filepath.Join(parent, "memory", path), "memory.limit_in_bytes"
		}
	}
	dir, err := os.MkdirTemp(parent, "klamm-overload-") //nolint:usetesting // a cgroup is a directory under its parent
	require.NoError(t, err, "this target needs the right to make a cgroup")
	t.Cleanup(func() { require.NoError(t, os.Remove(dir)) })
	require.NoError(t, os.WriteFile(filepath.Join(dir, limitFile), []byte(strconv.Itoa(limit)), 0o644))
	return dir
}

// startUnder starts a broker with default settings through a wrapper command, with HTTP on a free port.
func startUnder(t *testing.T, options rig.Options, wrapper ...string) (node *rig.Node, httpAddr string) {
	httpAddr = rig.FreeAddress(t)
	options.Args = []string{"--http", httpAddr}
	options.Prepare = func(node *rig.Node) {
		command := node.Command
		node.Command = func(properties string) *exec.Cmd {
			return exec.Command(wrapper[0], append(wrapper[1:], command(properties).Args...)...)
		}
	}
	return rig.StartKlamm(t, options).Nodes[0], httpAddr
}

// startCapped starts a broker in a cgroup, and a bystander that produces to it until the test ends.
func startCapped(t *testing.T, limit int, options rig.Options) (node *rig.Node, httpAddr string) {
	procs := filepath.Join(makeCgroup(t, limit), "cgroup.procs")
	node, httpAddr = startUnder(t, options, "sh", "-c", `echo $$ > "$0" && exec "$@"`, procs)
	createTopic(t, node, "bystander", 1)
	conn := wiretest.Dial(t, node.Addr)
	requests := []*kmsg.ProduceRequest{produceOf("bystander", 0, 1, 100_000), produceOf("bystander", 0, 1, 100), produceOf("bystander", 0, 1, 1_000_000)}

	ctx, stop := context.WithCancel(context.Background())
	var bystander errgroup.Group
	var longest time.Duration
	var count int
	bystander.Go(func() error {
		for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil || count < len(requests); count++ {
			start := time.Now()
			if err := produce(conn, requests[count%len(requests)]); err != nil {
				return err
			}
			longest = max(longest, time.Since(start))
			<-ticks
		}
		return nil
	})
	t.Cleanup(func() {
		stop()
		require.NoError(t, bystander.Wait(), "the bystander")
		_, peak := node.ResidentBytes()
		t.Logf("under a cap of %d MiB the peak was %d MiB; the longest of the bystander's %d produces took %v",
			limit/mib, peak/mib, count, longest.Round(time.Millisecond))
		require.Less(t, longest, bystanderPatience)
	})
	return node, httpAddr
}

func createTopic(t *testing.T, node *rig.Node, name string, partitions int32) {
	client := rig.Client(t, []string{node.Addr})
	defer client.Close()
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), partitions, 1, nil, name)
	require.NoError(t, err)
}

// produceOf returns a request with a batch of about so many bytes for each of some partitions.
func produceOf(topic string, first, partitions int32, bytes int) *kmsg.ProduceRequest {
	value := make([]byte, bytes)
	_, _ = rand.Read(value)
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: value})
	batch := builder.Finish()
	request := &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{Topic: topic}}}
	for partition := range partitions {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: first + partition, Records: batch})
	}
	return request
}

func produce(conn *wiretest.Conn, request *kmsg.ProduceRequest) error {
	response, err := conn.Request(request)
	if err != nil {
		return err
	}
	for _, partition := range response.(*kmsg.ProduceResponse).Topics[0].Partitions {
		if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
			return err
		}
	}
	return nil
}
