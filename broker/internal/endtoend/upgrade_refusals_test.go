package endtoend

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/formats"
)

// listenAsFirstRelease answers on a node's controller port as the first release does:
// it accepts the request that takes over the connection, and refuses the hello.
func listenAsFirstRelease(t *testing.T, p *process) {
	listener, err := net.Listen("tcp", p.controller)
	require.NoError(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	exchange := func(conn net.Conn, answer func(frame []byte) []byte) {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err == nil {
			reply := answer(frame)
			_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
		}
	}
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			exchange(conn, func(request []byte) []byte { return append(request[4:8], 0, 0) })
			exchange(conn, func([]byte) []byte {
				return []byte(`{"From":{"NodeID":2},"Refusal":"node 1 speaks version 0 of the controller protocol, but node 2 speaks version 1"}`)
			})
			_ = conn.Close()
		}
	})
}

func TestNodeThatMeetsTheFirstReleaseSaysSoAndChangesNothing(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{filepath.Join(formats.Unpack(t, "format-1.tar.zst"), "stopped"), t.TempDir()} {
		voters := newQuorum(t, 3, "broker,controller")
		listenAsFirstRelease(t, voters[1])
		voters[0].dir = dir
		before := contents(t, dir)

		err := voters[0].launch()()
		require.ErrorContains(t, err, "node 2 runs the first release of Klamm")
		require.ErrorContains(t, err, "stop every node of the cluster, and then start them all on the later release")
		require.Equal(t, before, contents(t, dir))
	}
}

func TestNothingIsWrittenToADirectoryWhoseFormatCannotBeRaised(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(formats.Unpack(t, "format-1.tar.zst"), "killed")
	// The new klamm.json is written under this name first.
	require.NoError(t, os.Mkdir(filepath.Join(dir, "klamm.json.tmp"), 0o700))
	stored := func() map[string]string {
		files := contents(t, dir)
		delete(files, filepath.Join(dir, ".lock"))
		return files
	}
	before := stored()

	_, err := broker.Start(bounded(t), broker.Config{DataDir: dir, Settings: timeless})
	require.ErrorContains(t, err, "klamm.json.tmp")
	require.ErrorContains(t, broker.Repair(dir, func(broker.Repaired) {}), "klamm.json.tmp")
	require.Equal(t, before, stored())
}
