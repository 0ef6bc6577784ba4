package rig

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// Namespace is a network namespace that a test has made.
type Namespace string

var namespacesMade atomic.Int32

// NewNamespace returns a namespace that has only loopback. It and its processes end with the test.
func NewNamespace(t *testing.T) Namespace {
	name := Namespace(fmt.Sprintf("klamm-%d-%d", os.Getpid(), namespacesMade.Add(1)))
	Run(t, exec.Command("ip", "netns", "add", string(name)))
	t.Cleanup(func() {
		name.Signal(t, unix.SIGKILL, "")
		Run(t, exec.Command("ip", "netns", "delete", string(name)))
	})
	name.IP(t, "link set lo up")
	return name
}

// IP runs an ip command in the namespace.
func (n Namespace) IP(t *testing.T, format string, args ...any) {
	t.Helper()
	Run(t, exec.Command("ip", append([]string{"-n", string(n)}, strings.Fields(fmt.Sprintf(format, args...))...)...))
}

// Signal reaches the processes in the namespace that run a program, or for "" all.
func (n Namespace) Signal(t *testing.T, signal unix.Signal, program string) {
	for text := range strings.FieldsSeq(Run(t, exec.Command("ip", "netns", "pids", string(n)))) {
		pid, _ := strconv.Atoi(text)
		name, _ := os.ReadFile("/proc/" + text + "/comm")
		if pid > 0 && pid != os.Getpid() && (program == "" || strings.TrimSpace(string(name)) == program) {
			_ = unix.Kill(pid, signal) // it may have just ended
		}
	}
}

// Within makes a socket in the namespace, and brings its thread back. The thread
// cannot simply be discarded: the processes that it once started would die with it.
func Within[T any](n Namespace, open func() (T, error)) (socket T, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return socket, err
	}
	defer home.Close()
	away, err := os.Open("/run/netns/" + string(n))
	if err != nil {
		return socket, err
	}
	defer away.Close()
	if err := unix.Setns(int(away.Fd()), unix.CLONE_NEWNET); err != nil {
		return socket, err
	}
	socket, err = open()
	if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
		panic(err)
	}
	return socket, err
}
