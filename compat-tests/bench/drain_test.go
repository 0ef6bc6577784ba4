package bench

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/protocol"
)

const (
	backlogBatches = 2000
	// drainPace fetches a megabyte at the speed of a 10 Gbit link.
	drainPace = 800 * time.Microsecond
	// drainVariable has the test binary be the consumer of a backlog: "ADDRESS TOPIC".
	drainVariable = "KLAMM_BENCH_DRAIN"
)

func backlogPayload() payload { return newPayload(1000, 1000, protocol.Builder{}) }

// TestDrain measures live traffic alone and beside a consumer that catches up,
// from the page cache and from the disk.
func TestDrain(t *testing.T) {
	load, backlogs := backlogPayload(), map[string]string{}
	servers := []*server{fromCluster(klamm, startWithFewFiles(t)), start(t, floor, 1, false)}
	for _, s := range servers {
		backlogs[s.name] = s.createTopic(t, 1)
		request := encode(produceRequest(backlogs[s.name], 0, load.batch))
		require.NoError(t, dial(t, s.addrs[0]).exchange(request, backlogBatches, 1, inFlight, risingOffsets(load)))
	}
	rig.Run(t, exec.Command("sync"))

	beside := func(t *testing.T, s *server, alone float64) []float64 {
		stop := startDrain(t, s.addrs[0], backlogs[s.name])
		var p99 float64
		wall, cpu := s.measure(t, func() { p99 = produceToConsume(t, s)[1] })
		speed := stop()
		return []float64{p99, p99 / alone, speed, perGB(cpu, int(speed*1e6*wall.Seconds()))}
	}
	drain := workload{cold: true, rows: []row{
		{label: "Live p99, alone", unit: "µs"},
		{label: "Beside a drain from the page cache", unit: "µs"}, {unit: "times"}, {unit: "MB/s"}, {unit: "CPU s/GB"},
		{label: "Beside a drain from the disk", unit: "µs"}, {unit: "times"}, {unit: "MB/s"}, {unit: "CPU s/GB"},
	}}
	drain.turn = func(t *testing.T, s *server) []float64 {
		require.NoError(t, dial(t, s.addrs[0]).drain(backlogs[s.name], 0, load, backlogBatches))
		alone := produceToConsume(t, s)[1]
		cached := beside(t, s, alone)
		evict(t, s.dir)
		return slices.Concat([]float64{alone}, cached, beside(t, s, alone))
	}
	fmt.Print("\nKlamm has klamm.sync.acks=false.\n", table(drain.compare(t, servers)))
}

// evict drops the synced files under a directory from the page cache.
func evict(t *testing.T, dir string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		file, err := os.Open(path)
		if err != nil {
			return nil //nolint:nilerr // the files of earlier turns are being deleted
		}
		defer file.Close()
		return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
	}))
}

// startDrain runs the backlog's consumer in a process of its own, so that the
// live clients do not queue behind it. stop returns its MB/s.
func startDrain(t *testing.T, address, topic string) (stop func() float64) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), drainVariable+"="+address+" "+topic)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	var output bytes.Buffer
	cmd.Stdout = &output
	process := rig.Start(t, "drain", cmd)
	process.Await("the drain to begin", func() bool { return process.Log() != "" })
	return func() (speed float64) {
		require.NoError(t, input.Close())
		require.NoError(t, process.Wait())
		_, err := fmt.Fscan(&output, &speed)
		require.NoError(t, err)
		return speed
	}
}

// drainBacklog fetches the backlog round and round until standard input ends. It
// has the kernel discard the records, since a real consumer would spend another
// machine's cores on them.
func drainBacklog(target string) error {
	address, topic, _ := strings.Cut(target, " ")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	socket, err := conn.(*net.TCPConn).File()
	if err != nil {
		return err
	}
	defer socket.Close()
	fd := int(socket.Fd())
	if err := unix.SetNonblock(fd, false); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(ended)
	}()
	load := backlogPayload()
	fmt.Fprintln(os.Stderr, "draining")

	var buffer []byte
	for i, began := 0, time.Now(); ; i++ {
		select {
		case <-ended:
			fmt.Println(megabytes(i*load.valueBytes, time.Since(began)))
			return nil
		case <-time.After(time.Until(began.Add(time.Duration(i) * drainPace))):
		}
		if _, err := conn.Write(encode(fetchRequest(topic, 0, int64(i%backlogBatches*load.records), len(load.batch), 0))); err != nil {
			return err
		}
		var prefix [4]byte
		if _, err := io.ReadFull(conn, prefix[:]); err != nil {
			return err
		}
		size := int(binary.BigEndian.Uint32(prefix[:]))
		if size < len(load.batch) {
			return fmt.Errorf("a reply of %d bytes cannot hold a batch", size)
		}
		for buffer = slices.Grow(buffer, size); size > 0; {
			n, _, err := unix.Recvfrom(fd, buffer[:size], unix.MSG_TRUNC|unix.MSG_WAITALL)
			if n == 0 {
				return io.ErrUnexpectedEOF
			} else if n < 0 && !errors.Is(err, unix.EINTR) {
				return err
			}
			size -= max(n, 0)
		}
	}
}
