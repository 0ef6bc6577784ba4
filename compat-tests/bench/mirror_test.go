package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

var backlogMB = flag.Int("backlog", 250, "the `MB` that each turn of TestMirror copies; its test of memory copies ten times that too")

const (
	mirrorPartitions = 4
	mirrorSpeedup    = 3
	// mirrorGrowth bounds the peak memory with ten times the data. What it leaves is for the garbage collector's timing.
	mirrorGrowth = 1.5
	// mirrorMakerWarmUps is how many turns MirrorMaker may take before it is measured.
	mirrorMakerWarmUps = 6
)

// mirrorMakerSettings has MirrorMaker copy records and nothing else, in batches as large as a broker takes by default.
const mirrorMakerSettings = `clusters=source,target
source.bootstrap.servers=%s
target.bootstrap.servers=%s
source->target.enabled=true
source->target.topics=%s
replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy
tasks.max=2
emit.heartbeats.enabled=false
emit.checkpoints.enabled=false
emit.offset-syncs.enabled=false
sync.topic.acls.enabled=false
sync.topic.configs.enabled=false
source.consumer.max.poll.records=10000
source.consumer.max.partition.fetch.bytes=8388608
source.consumer.receive.buffer.bytes=-1
target.producer.acks=all
target.producer.batch.size=1000000
target.producer.linger.ms=5
target.producer.buffer.memory=134217728
target.producer.send.buffer.bytes=-1
target.session.timeout.ms=300000
target.rebalance.timeout.ms=300000
target.plugin.discovery=service_load
replication.factor=1
checkpoints.topic.replication.factor=1
heartbeats.topic.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
config.storage.replication.factor=1
`

// backlog is a topic of the source, and how many records each of its partitions has been given.
type backlog struct {
	source *server
	topic  string
	load   payload
	end    int64
}

func newBacklog(t *testing.T, source *server) *backlog {
	return &backlog{source: source, topic: source.createTopic(t, mirrorPartitions), load: newPayload(100, 1000, protocol.Builder{})}
}

// add writes about so many megabytes, and returns the bytes of their values.
func (b *backlog) add(t *testing.T, megabytes int) int {
	batches := max(megabytes*1e6/b.load.valueBytes/mirrorPartitions, 1)
	for partition := range mirrorPartitions {
		request := encode(produceRequest(b.topic, partition, b.load.batch))
		require.NoError(t, dial(t, b.source.addrs[0]).exchange(request, batches, 1, inFlight, risingOffsets(b.load)))
	}
	b.end += int64(batches * b.load.records)
	return batches * mirrorPartitions * b.load.valueBytes
}

// awaitIn returns as soon as a target has every record, and no more.
func (b *backlog) awaitIn(t *testing.T, target *server) {
	conn := wiretest.Dial(t, target.addrs[0])
	for partition := range mirrorPartitions {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = int32(partition), -1
		request := kmsg.NewPtrListOffsetsRequest()
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: b.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}}
		for deadline := time.Now().Add(rig.Patience); ; time.Sleep(5 * time.Millisecond) {
			if end := wiretest.Ask[*kmsg.ListOffsetsResponse](t, conn, 7, request).Topics[0].Partitions[0].Offset; end >= b.end {
				require.Equal(t, b.end, end)
				break
			}
			require.True(t, time.Now().Before(deadline), "the copy of partition %d does not catch up", partition)
		}
	}
}

// mirrorTo starts a Klamm that mirrors the backlog.
func (b *backlog) mirrorTo(t *testing.T) *server {
	target := start(t, klamm, 1, false)
	rig.Run(t, exec.Command(rig.Binary(t), "mirror", "create", "bench", "--from", b.source.addrs[0], "--topic", b.topic, "-b", target.addrs[0]))
	return target
}

// mirrorMakerTo starts a MirrorMaker that copies the backlog to a target. It is named like Kafka, so that its compiler is watched.
func (b *backlog) mirrorMakerTo(t *testing.T, target *server) *server {
	file := filepath.Join(t.TempDir(), "mm2.properties")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, mirrorMakerSettings, b.source.addrs[0], target.addrs[0], b.topic), 0o600))
	// Its connectors run only on the runtime of their own release, and 4.3.1 is the one that the applications target has.
	classpath := rig.Maven(t, "org.slf4j:slf4j-simple:1.7.36", "org.apache.kafka:connect-mirror:4.3.1")
	args := append(slices.Clone(shippedJVM), "-Xmx2G", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classpath,
		"org.apache.kafka.connect.mirror.MirrorMaker", file, "--clusters", "target")
	return &server{name: kafka, processes: []*rig.Process{rig.Start(t, "MirrorMaker", exec.Command("java", args...))}}
}

// TestMirror holds a mirror against MirrorMaker 2, and its memory against the size of what it copies.
func TestMirror(t *testing.T) {
	source := start(t, kafka, 1, false)
	t.Run("speed", func(t *testing.T) { compareWithMirrorMaker(t, newBacklog(t, source)) })
	t.Run("memory", func(t *testing.T) {
		b := newBacklog(t, source)
		var peaks []float64
		for _, megabytes := range []int{*backlogMB, 9 * *backlogMB} {
			b.add(t, megabytes)
			target := b.mirrorTo(t)
			b.awaitIn(t, target)
			_, peak := target.resident()
			peaks = append(peaks, peak)
			target.processes[0].Kill()
		}
		fmt.Printf("\nThe broker's peak memory is %.0f MB for a backlog of %d MB, and %.0f MB for ten times that.\n\n", peaks[0], *backlogMB, peaks[1])
		assert.LessOrEqual(t, peaks[1]/peaks[0], mirrorGrowth)
	})
}

func compareWithMirrorMaker(t *testing.T, b *backlog) {
	b.add(t, 1)
	mirror, plain := b.mirrorTo(t), start(t, klamm, 1, false)
	mirrorMaker := b.mirrorMakerTo(t, plain)
	contenders := []struct{ copier, target *server }{{mirror, mirror}, {mirrorMaker, plain}}
	for _, c := range contenders {
		b.awaitIn(t, c.target)
	}

	// Both are suspended while a backlog is written, so that neither has a head start, and neither's start-up is timed.
	round := func(number int) map[string]float64 {
		for _, c := range contenders {
			c.copier.processes[0].Signal(syscall.SIGSTOP)
		}
		bytes, speeds := b.add(t, *backlogMB), map[string]float64{}
		for i := range contenders {
			c := contenders[(number+i)%len(contenders)]
			b.source.syncDisk(t)
			b.source.settle(t)
			began := time.Now()
			c.copier.processes[0].Signal(syscall.SIGCONT)
			b.awaitIn(t, c.target)
			speeds[c.copier.name] = megabytes(bytes, time.Since(began))
			c.copier.settle(t)
		}
		return speeds
	}
	mirrorMaker.warmUp(t, mirrorMakerWarmUps, func() { round(0) })
	speed := result{row: row{label: "Copying a backlog", unit: "MB/s", ofKafka: mirrorSpeedup}, samples: map[string][]float64{}}
	for number := range *rounds {
		for name, figure := range round(number) {
			speed.samples[name] = append(speed.samples[name], figure)
		}
	}
	fmt.Printf("\n| Workload | Unit | Mirror | MirrorMaker 2 | Mirror / MirrorMaker |\n|---|---|--:|--:|--:|\n| %s | %s | %s | %s | %s |\n\n",
		speed.label, speed.unit, figure(speed.samples[klamm]), figure(speed.samples[kafka]), speed.verdict(kafka, mirrorSpeedup))
	speed.holdToTargets(t)
}
