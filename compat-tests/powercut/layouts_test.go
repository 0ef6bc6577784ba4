package powercut

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// cluster is some brokers that can be started again on the same disks.
type cluster struct {
	disks   []*rig.Disk
	logDirs []string
	// launch returns once the brokers serve.
	launch    func() (addrs []string, processes []*rig.Process)
	addrs     []string
	processes []*rig.Process
}

// layouts get no settings but their addresses, their data directories and the given arguments.
var layouts = []struct {
	name    string
	prepare func(t *testing.T, args ...string) *cluster
}{
	{"one-broker", func(t *testing.T, args ...string) *cluster { return inOneProcess(t, []string{"."}, args) }},
	{"brokers=3", func(t *testing.T, args ...string) *cluster {
		return inOneProcess(t, []string{"broker-1", "broker-2", "broker-3"}, append(args, "--brokers", "3"))
	}},
	{"three-processes", inThreeProcesses},
}

var announcement = regexp.MustCompile(`bootstrap\.servers=(\S+)\n`)

func inOneProcess(t *testing.T, logDirs, args []string) *cluster {
	d := newDisk(t)
	c := &cluster{disks: []*rig.Disk{d}}
	for _, dir := range logDirs {
		c.logDirs = append(c.logDirs, filepath.Join(d.DataDir(), dir))
	}
	args = append(args, "--data-dir", d.DataDir(), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	c.launch = func() ([]string, []*rig.Process) {
		process := rig.Start(t, "klamm", exec.Command(rig.Binary(t), args...))
		process.Await("the broker to serve", func() bool { return announcement.MatchString(process.Log()) })
		return strings.Split(announcement.FindStringSubmatch(process.Log())[1], ","), []*rig.Process{process}
	}
	return c
}

func inThreeProcesses(t *testing.T, args ...string) *cluster {
	c := &cluster{}
	nodes := rig.NewKlamm(t, rig.Options{Nodes: 3, Args: args, Prepare: func(node *rig.Node) {
		d := newDisk(t)
		node.Settings["log.dirs"], c.disks, c.logDirs = d.DataDir(), append(c.disks, d), append(c.logDirs, d.DataDir())
	}})
	c.launch = func() (addrs []string, processes []*rig.Process) {
		for _, node := range nodes.Start().Nodes {
			processes = append(processes, node.Process)
		}
		return nodes.Addrs(), processes
	}
	return c
}

func (c *cluster) start() { c.addrs, c.processes = c.launch() }

func (c *cluster) cutPower(t *testing.T) {
	for _, process := range c.processes {
		process.Signal(syscall.SIGKILL)
	}
	for _, process := range c.processes {
		<-process.Exited()
	}
	cutPower(t, c.disks)
}
