package crash

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	// topic also names the group that reads it.
	topic      = "lines"
	partitions = 6
)

func TestGroupReadsEveryLineThroughAKill(t *testing.T) {
	size := 1 << 30
	if testing.Short() {
		size = 16 << 20
	}
	x := newText(t, size)

	t.Run("kcat", func(t *testing.T) {
		readThroughKill(t, x, func(address string) (producer, consumer *exec.Cmd) {
			return exec.Command("kcat", "-b", address, "-P", "-t", topic, "-X", "enable.idempotence=true", "-X", "sticky.partitioning.linger.ms=1"),
				exec.Command("kcat", "-b", address, "-E", "-q", "-f", `%p %o %s\n`, "-G", topic, topic,
					"-X", "auto.offset.reset=earliest", "-X", "auto.commit.interval.ms=200", "-X", "session.timeout.ms=10000")
		})
	})
	t.Run("java", func(t *testing.T) {
		classpath := rig.CompileJava(t, rig.Maven(t, "org.apache.kafka:kafka-clients:"+rig.KafkaVersion), "Lines.java")
		readThroughKill(t, x, func(address string) (producer, consumer *exec.Cmd) {
			return rig.Java(classpath, "Lines", "produce", address, topic), rig.Java(classpath, "Lines", "consume", address, topic)
		})
	})
}

func readThroughKill(t *testing.T, x *text, commands func(address string) (producer, consumer *exec.Cmd)) {
	node := rig.StartKlamm(t, rig.Options{Args: []string{"--topic", topic + ":6"}}).Nodes[0]
	admin := kadm.NewClient(rig.Client(t, []string{node.Addr}))
	committed := func() (offsets [partitions]int64, sum int) {
		responses, err := admin.FetchOffsets(t.Context(), topic)
		require.NoError(t, err)
		responses.Each(func(r kadm.OffsetResponse) { offsets[r.Partition], sum = r.At, sum+int(r.At) })
		return offsets, sum
	}

	began := time.Now()
	producer, _ := commands(node.Addr)
	producer.Stdin = x.reader()
	rig.Run(t, producer)
	t.Logf("produced %d lines in %v", x.lines, time.Since(began).Round(time.Millisecond))

	// The ledger holds the members back at each step, so that a quick client
	// cannot finish before the faults.
	began = time.Now()
	l := &ledger{text: x}
	defer l.admit(2)
	reach := func(share float64) {
		l.admit(share + 0.001)
		node.Await("the group to read on", func() bool { read, _ := l.progress(); return read >= share })
	}
	var members []*rig.Process
	var readers sync.WaitGroup
	for range 3 {
		_, consumer := commands(node.Addr)
		output, input, err := os.Pipe()
		require.NoError(t, err)
		consumer.Stdout = input
		members = append(members, rig.Start(t, "a member", consumer))
		require.NoError(t, input.Close())
		readers.Go(func() { defer output.Close(); l.read(output) })
	}
	node.Await("three members", func() bool {
		groups, err := admin.DescribeGroups(t.Context(), topic)
		return err == nil && len(groups[topic].Members) == 3
	})

	reach(0.25)
	members[0].Signal(syscall.SIGTERM)
	reach(0.5)
	var before [partitions]int64
	node.Await("a commit", func() bool { offsets, sum := committed(); before = offsets; return sum > 0 })
	read, rewindsBefore := l.progress()
	require.Less(t, read, 0.9, "the share that was read before the kill")
	node.Kill()
	node.Start()
	after, _ := committed()

	l.admit(2)
	node.Await("the group to commit the end", func() bool { _, sum := committed(); return sum == x.lines })
	for _, member := range members {
		require.NoError(t, member.Stop())
	}
	readers.Wait()

	l.requireComplete(t)
	for partition, offset := range before {
		require.GreaterOrEqual(t, after[partition], offset, "the commit of partition %d went back", partition)
		if offset > 0 {
			require.Equal(t, rewindsBefore[partition], l.rewinds[partition], "partition %d did not resume from its commit", partition)
		}
	}
	t.Logf("read them in %v, with %d repeats", time.Since(began).Round(time.Millisecond), l.repeats)
}
