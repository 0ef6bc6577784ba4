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
)

type cluster []*node

// node is a broker and controller, with its own network and disk.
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

// impatient has the cluster react to a fault within the seconds that it lasts.
var impatient = map[string]string{
	"broker.session.timeout.ms":               "2000",
	"broker.heartbeat.interval.ms":            "400",
	"initial.broker.registration.timeout.ms":  "600000", // an episode may keep it waiting
	"replica.lag.time.max.ms":                 "2000",
	"klamm.disk.timeout.ms":                   "2000",
	"replica.socket.timeout.ms":               "3000",
	"replica.fetch.backoff.ms":                "200",
	"leader.imbalance.check.interval.seconds": "5",

	"klamm.log.check.interval.ms":      "3000",
	"klamm.log.check.bytes.per.second": "67108864",

	"log.cleaner.min.cleanable.ratio":                        "0.1",
	"share.coordinator.state.topic.prune.interval.ms":        "5000",
	"share.coordinator.snapshot.update.records.per.snapshot": "50",
}

func newCluster(t *testing.T, dir string, size int, diskBytes uint64, shared map[string]string) (nodes cluster) {
	prepareHub(t)
	var voters []string
	for id := range int32(size) {
		n := &node{t: t, id: id + 1, disk: newDisk(t, diskBytes), files: filepath.Join(dir, fmt.Sprint("broker-", id+1))}
		n.plugIn()
		n.setClock(0)
		require.NoError(t, n.machine.do(n.disk.watch))
		nodes, voters = append(nodes, n), append(voters, fmt.Sprintf("%d@%s:%d", n.id, n.host(), controllerPort))
	}
	for _, n := range nodes {
		settings := map[string]string{
			"node.id": fmt.Sprint(n.id), "log.dirs": n.disk.dir, "process.roles": "broker,controller",
			"listeners":                 fmt.Sprintf("PLAINTEXT://%[1]s:%[2]d,CONTROLLER://%[1]s:%[3]d", n.host(), clientPort, controllerPort),
			"controller.listener.names": "CONTROLLER", "controller.quorum.voters": strings.Join(voters, ","),
		}
		maps.Copy(settings, impatient)
		maps.Copy(settings, shared)
		var text []byte
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			text = fmt.Appendf(text, "%s=%s\n", key, settings[key])
		}
		require.NoError(t, os.WriteFile(n.files+".properties", text, 0o644))
	}
	return nodes
}

func (c cluster) start() {
	for _, node := range c {
		node.start()
	}
}

func (c cluster) addrs() (addrs []string) {
	for _, node := range c {
		addrs = append(addrs, fmt.Sprint(node.host(), ":", clientPort))
	}
	return addrs
}

func (c cluster) registries() (urls []string) {
	for _, node := range c {
		urls = append(urls, "http://"+node.httpAddr()+"/registry")
	}
	return urls
}

func (c cluster) without(nodes ...*node) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(n *node) bool { return slices.Contains(nodes, n) })
}

func (c cluster) crashes() (err error) {
	for _, node := range c {
		node.noticeCrash()
		err = errors.Join(err, errors.Join(node.crashes...))
	}
	return err
}

func (c cluster) journalReuses() (count int) {
	for _, node := range c {
		node.disk.mu.Lock()
		count += node.disk.journalReuses
		node.disk.mu.Unlock()
	}
	return count
}

func (n *node) String() string { return fmt.Sprint(n.id) }

func (n *node) httpAddr() string { return fmt.Sprint(n.host(), ":", httpPort) }

// start does not wait for the broker to serve, which it may be unable to.
func (n *node) start() {
	log, err := os.OpenFile(n.files+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	require.NoError(n.t, err)
	defer log.Close()
	n.logStart, err = log.Seek(0, io.SeekEnd)
	require.NoError(n.t, err)
	cmd := exec.Command(os.Getenv(hubVariable), "serve", n.files+".properties", "--http", n.httpAddr())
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

// serving reports whether the process has finished starting.
func (n *node) serving() bool {
	log, err := os.ReadFile(n.files + ".log")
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

func (n *node) kill() {
	if n.process != nil {
		n.noticeCrash()
		n.ended = true
		n.signal(syscall.SIGKILL)
		<-n.exited
		n.disk.afterKill()
	}
}

// kill ends the processes at once, so that none outlives another for long enough to notice.
func (c cluster) kill() {
	for _, node := range c {
		node.noticeCrash()
		node.ended = true
		node.signal(syscall.SIGKILL)
	}
	for _, node := range c {
		node.kill()
	}
}

// terminate sends SIGTERM. The broker must then exit by itself, and with success.
func (n *node) terminate() (await func()) {
	n.noticeCrash()
	n.ended = true
	n.signal(syscall.SIGTERM)
	return func() {
		select {
		case <-n.exited:
			if n.err != nil {
				n.crashes = append(n.crashes, fmt.Errorf("broker %d did not stop cleanly: %w", n.id, n.err))
			}
		case <-time.After(patience):
			n.crashes = append(n.crashes, fmt.Errorf("broker %d ignores SIGTERM; its log ends with its goroutines", n.id))
			n.signal(syscall.SIGQUIT)
			<-n.exited
		}
	}
}
