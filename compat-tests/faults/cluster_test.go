package faults

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/nemesis"
)

// node is a [nemesis.Broker] in a process, with its own network and disk.
type node struct {
	t       *testing.T
	id      int32
	machine machine
	disk    *disk
	// Its settings and its log are files beside each other.
	files string

	process *os.Process
	// logStart is where the process began to write in the log.
	logStart int64
	// exited is closed, with err set, once the process has ended. ended says that it was told to.
	exited chan struct{}
	err    error
	ended  bool
	// crashes lists the processes that ended in a way that they were not asked to.
	crashes []error
}

func newCluster(t *testing.T, dir string, plan nemesis.Plan) (cluster nemesis.Cluster) {
	prepareHub(t)
	size, _ := plan.Layout()
	for id := range int32(size) {
		n := &node{t: t, id: id + 1, disk: newDisk(t, diskBytes(plan.Duration)), files: filepath.Join(dir, fmt.Sprint("broker-", id+1))}
		n.plugIn()
		n.setClock(0)
		require.NoError(t, n.machine.do(n.disk.watch))
		cluster = append(cluster, n)
	}
	for _, n := range cluster {
		settings := plan.Settings(n, cluster)
		var text []byte
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			text = fmt.Appendf(text, "%s=%s\n", key, settings[key])
		}
		require.NoError(t, os.WriteFile(n.(*node).files+".properties", text, 0o644))
	}
	return cluster
}

func journalReuses(cluster nemesis.Cluster) (count int) {
	for _, broker := range cluster {
		disk := broker.(*node).disk
		disk.mu.Lock()
		count += disk.journalReuses
		disk.mu.Unlock()
	}
	return count
}

func (n *node) String() string { return fmt.Sprint(n.id) }

func (n *node) ID() int32          { return n.id }
func (n *node) LogFile() string    { return n.files + ".log" }
func (n *node) Disk() nemesis.Disk { return n.disk }

func (n *node) Start() {
	log, err := os.OpenFile(n.LogFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	require.NoError(n.t, err)
	defer log.Close()
	n.logStart, err = log.Seek(0, io.SeekEnd)
	require.NoError(n.t, err)
	cmd := exec.Command(os.Getenv(hubVariable), "serve", n.files+".properties", "--http", fmt.Sprint(n.Host(), ":", nemesis.HTTPPort))
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), clockVariable+"="+n.clockFile())
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(n.t, n.machine.do(cmd.Start))
	n.process, n.exited, n.ended = cmd.Process, make(chan struct{}), false
	go func() {
		n.err = cmd.Wait()
		close(n.exited)
	}()
}

func (n *node) Serving() bool {
	log, err := os.ReadFile(n.LogFile())
	require.NoError(n.t, err)
	return strings.Contains(string(log[n.logStart:]), "bootstrap.servers=")
}

func (n *node) signal(signal os.Signal) { _ = n.process.Signal(signal) } // noticeCrash tells if it is gone

func (n *node) noticeCrash() {
	select {
	case <-n.exited:
		if !n.ended {
			n.crashes, n.ended = append(n.crashes, fmt.Errorf("broker %d ended by itself: %s", n.id, fmt.Sprint(n.err))), true
		}
	default:
	}
}

func (n *node) Crashes() error {
	n.noticeCrash()
	return errors.Join(n.crashes...)
}

func (n *node) Kill() (await func()) {
	if n.process == nil {
		return func() {}
	}
	n.noticeCrash()
	n.ended = true
	n.signal(syscall.SIGKILL)
	return func() {
		<-n.exited
		n.disk.afterKill()
	}
}

func (n *node) Pause() (resume func()) {
	n.signal(syscall.SIGSTOP)
	return func() { n.signal(syscall.SIGCONT) }
}

// Terminate sends SIGTERM. The broker must then exit by itself, and with success.
func (n *node) Terminate() (await func()) {
	n.noticeCrash()
	n.ended = true
	n.signal(syscall.SIGTERM)
	return func() {
		select {
		case <-n.exited:
			if n.err != nil {
				n.crashes = append(n.crashes, fmt.Errorf("broker %d did not stop cleanly: %w", n.id, n.err))
			}
		case <-time.After(nemesis.Patience):
			n.crashes = append(n.crashes, fmt.Errorf("broker %d ignores SIGTERM; its log ends with its goroutines", n.id))
			n.signal(syscall.SIGQUIT)
			<-n.exited
		}
	}
}
