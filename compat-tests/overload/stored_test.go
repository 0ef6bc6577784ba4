package overload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// fill calls add until it is refused, which must be before most calls.
func fill(t *testing.T, most int, add func(i int) error) error {
	for i := range most {
		if err := add(i); err != nil {
			t.Logf("refused after %d: %v", i, err)
			return err
		}
	}
	return nil
}

func TestClientsFillOffsetsProducersAndSchemas(t *testing.T) {
	node, address := startCapped(t, 256*mib, rig.Options{})
	const partitions = 100
	createTopic(t, node, "t", partitions)

	admin := kadm.NewClient(rig.Client(t, []string{node.Addr}))
	var offsets kadm.Offsets
	for partition := range int32(partitions) {
		offsets.AddOffset("t", partition, 0, -1)
	}
	require.ErrorIs(t, fill(t, 20_000, func(i int) error {
		committed, err := admin.CommitOffsets(t.Context(), fmt.Sprint("g", i), offsets)
		require.NoError(t, err)
		return committed.Error()
	}), kerr.InvalidCommitOffsetSize)

	conn, request := wiretest.Dial(t, node.Addr), produceOf("t", 0, partitions, 0)
	request.Acks = 1
	require.ErrorIs(t, fill(t, 20_000, func(i int) error {
		builder := protocol.Builder{Producer: &protocol.Producer{ID: int64(i)}}
		builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli()})
		batch := builder.Finish()
		for partition := range partitions {
			request.Topics[0].Partitions[partition].Records = batch
		}
		return produce(conn, request)
	}), kerr.PolicyViolation)

	var fields []string
	for i := range 1500 {
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":["null","int"]}`, i))
	}
	post := func(path string, i int) error {
		body, err := json.Marshal(map[string]string{"schema": fmt.Sprintf(`{"type":"record","name":"R%d","fields":[%s]}`, i, strings.Join(fields, ","))})
		require.NoError(t, err)
		response, err := http.Post("http://"+address+"/registry"+path, "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", response.Status, answer)
		}
		return nil
	}
	require.ErrorContains(t, fill(t, 5000, func(i int) error {
		if err := post(fmt.Sprintf("/subjects/s%d/versions", i), i); err != nil {
			return err
		}
		// That has the stored schema parsed, and kept.
		return post(fmt.Sprintf("/compatibility/subjects/s%d/versions/latest", i), i)
	}), "klamm.max.schema.bytes")
}

func TestFollowerCatchesUpFromTwoLeaders(t *testing.T) {
	procs := filepath.Join(makeCgroup(t, 256*mib), "cgroup.procs")
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3})
	follower, client := cluster.Nodes[2], rig.Client(t, cluster.Addrs()[:2], kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	admin := kadm.NewClient(client)
	_, err := admin.CreateTopic(t.Context(), 30, 3, nil, "t")
	require.NoError(t, err)
	require.NoError(t, follower.Stop())
	value := make([]byte, 900_000)
	for range 15 {
		var records []*kgo.Record
		for range 30 {
			records = append(records, &kgo.Record{Topic: "t", Value: value})
		}
		require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
	}

	command := follower.Command
	follower.Command = func(properties string) *exec.Cmd {
		return exec.Command("sh", append([]string{"-c", `echo $$ > "$0" && exec "$@"`, procs}, command(properties).Args...)...)
	}
	follower.Start()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		described, err := admin.Metadata(t.Context(), "t")
		require.NoError(c, err)
		require.Len(c, described.Topics["t"].Partitions, 30)
		for _, partition := range described.Topics["t"].Partitions {
			require.Len(c, partition.ISR, 3)
		}
	}, rig.Patience, 200*time.Millisecond)
	_, peak := follower.ResidentBytes()
	t.Logf("the follower's peak was %d MiB", peak/mib)
	require.Less(t, peak, int64(128*mib))
}

// The broker is shown the files of cgroup v2 in a mount namespace of its own, so this runs under either version.
func TestLimitOfAParentInCgroupV2SizesTheDefaults(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "pod", "container"), 0o755))
	for name, text := range map[string]string{
		"pod/memory.max":           fmt.Sprintln(256 * mib),
		"pod/container/memory.max": "max\n",
		"cgroup":                   "0::/pod/container\n",
		"mountinfo":                "30 20 0:26 / " + dir + " rw - cgroup2 cgroup2 rw\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	node, _ := startUnder(t, rig.Options{}, "unshare", "--mount", "sh", "-c",
		`mount --bind "$0/cgroup" /proc/$$/cgroup && mount --bind "$0/mountinfo" /proc/$$/mountinfo && exec "$@"`, dir)
	described, err := kadm.NewClient(rig.Client(t, []string{node.Addr})).DescribeBrokerConfigs(t.Context(), node.ID)
	require.NoError(t, err)
	values := map[string]string{}
	for _, config := range described[0].Configs {
		values[config.Key] = config.MaybeValue()
	}
	require.Equal(t, fmt.Sprint(2*mib), values["replica.fetch.response.max.bytes"])
	require.Equal(t, fmt.Sprint(16*mib), values["log.cleaner.dedupe.buffer.size"])
}
