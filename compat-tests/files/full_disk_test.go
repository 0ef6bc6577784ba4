package files

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const (
	diskBytes   = 24 << 20
	recordBytes = 50_000
)

// smallDisk mounts a tmpfs that vanishes with the process that holds its namespace.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	script := fmt.Sprintf(`mount -t tmpfs -o size=%d tmpfs "$0" && echo mounted && exec sleep infinity`, diskBytes)
	holder := rig.Start(t, "the disk", exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, dir))
	holder.Await("the mount", func() bool { return strings.Contains(holder.Log(), "mounted") })
	return fmt.Sprintf("/proc/%d/root%s", holder.Pid(), dir)
}

// writer produces without retries, and remembers what was acknowledged.
type writer struct {
	t            *testing.T
	node         *rig.Node
	disk         string
	acknowledged map[string]int64
}

func valueAt(offset int64) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "%010d", offset), recordBytes/10)
}

// write reports whether there was room.
func (w *writer) write(topic string) bool {
	var batch protocol.Builder
	batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: valueAt(w.acknowledged[topic])})
	request := kmsg.NewPtrProduceRequest()
	request.Version, request.Acks, request.TimeoutMillis = 9, -1, int32(rig.Patience.Milliseconds())
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.Finish()}}}}
	socket, err := net.Dial("tcp", w.node.Addr)
	require.NoError(w.t, err)
	defer socket.Close()
	response, err := wiretest.New(socket).Request(request)
	require.NoError(w.t, err)
	result := response.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
		require.ErrorIs(w.t, err, kerr.KafkaStorageError)
		return false
	}
	require.Equal(w.t, w.acknowledged[topic], result.BaseOffset, "a refused write leaves nothing behind")
	w.acknowledged[topic]++
	return true
}

// fillDisk writes until the broker refuses, and then takes the last free blocks.
func (w *writer) fillDisk(topic string) {
	for w.write(topic) {
		require.Less(w.t, w.acknowledged[topic]*recordBytes, int64(diskBytes))
	}
	crumbs, err := os.CreateTemp(w.disk, "crumbs")
	require.NoError(w.t, err)
	defer crumbs.Close()
	_, err = crumbs.Write(make([]byte, diskBytes))
	require.ErrorIs(w.t, err, syscall.ENOSPC)
}

func (w *writer) requireKept(topic string) {
	records := read(w.t, w.node, topic, w.acknowledged[topic], kgo.ReadCommitted())
	require.Len(w.t, records, int(w.acknowledged[topic]))
	for _, record := range records {
		require.True(w.t, bytes.Equal(valueAt(record.Offset), record.Value), "offset %d of %s", record.Offset, topic)
	}
}

func (w *writer) deleteToMakeRoom(topic string) {
	_, err := kadm.NewClient(rig.Client(w.t, []string{w.node.Addr})).DeleteTopic(patient(w.t), topic)
	require.NoError(w.t, err)
	w.node.Await("room for a write", func() bool { return w.write("kept") })
}

func TestFullDiskIsSurvived(t *testing.T) {
	disk := smallDisk(t)
	ballast := filepath.Join(disk, "ballast")
	require.NoError(t, os.WriteFile(ballast, make([]byte, diskBytes*2/3), 0o644))
	node := rig.StartKlamm(t, rig.Options{
		Settings: map[string]string{"log.dirs": filepath.Join(disk, "data"), "log.segment.bytes": "1048576"},
		Args:     []string{"--topic", "kept", "--topic", "bulk", "--topic", "more", "--topic", "unused"},
	}).Nodes[0]
	w := &writer{t: t, node: node, disk: disk, acknowledged: map[string]int64{}}

	w.fillDisk("kept")
	require.Greater(t, w.acknowledged["kept"], int64(50))
	require.False(t, w.write("unused"))
	w.requireKept("kept")
	require.NoError(t, os.Remove(ballast))
	require.True(t, w.write("kept"), "writes resume when there is room")
	require.True(t, w.write("unused"))

	w.fillDisk("bulk")
	w.deleteToMakeRoom("bulk")

	w.fillDisk("more")
	require.NoError(t, node.Stop(), "SIGTERM is clean on a full disk")
	node.Start()
	w.requireKept("more")
	w.fillDisk("more")
	node.Kill()
	node.Start()
	w.requireKept("more")
	w.deleteToMakeRoom("more")
	w.requireKept("kept")
	w.requireKept("unused")
	require.NoError(t, node.Stop())
}
