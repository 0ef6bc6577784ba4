package dropin

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// namespace is a network namespace that a test has made.
type namespace string

var namespacesMade atomic.Int32

func newNamespace(t *testing.T) namespace {
	name := namespace(fmt.Sprintf("klamm-%d-%d", os.Getpid(), namespacesMade.Add(1)))
	rig.Run(t, exec.Command("ip", "netns", "add", string(name)))
	t.Cleanup(func() {
		name.signal(t, unix.SIGKILL, "")
		rig.Run(t, exec.Command("ip", "netns", "delete", string(name)))
	})
	name.ip(t, "link set lo up")
	return name
}

func (n namespace) ip(t *testing.T, format string, args ...any) {
	t.Helper()
	rig.Run(t, exec.Command("ip", append([]string{"-n", string(n)}, strings.Fields(fmt.Sprintf(format, args...))...)...))
}

// signal reaches the processes in the namespace that run a program, or for "" all.
func (n namespace) signal(t *testing.T, signal unix.Signal, program string) {
	for text := range strings.FieldsSeq(output(t, exec.Command("ip", "netns", "pids", string(n)))) {
		pid, _ := strconv.Atoi(text)
		name, _ := os.ReadFile("/proc/" + text + "/comm")
		if pid > 0 && pid != os.Getpid() && (program == "" || strings.TrimSpace(string(name)) == program) {
			_ = unix.Kill(pid, signal) // it may have just ended
		}
	}
}

// within makes a socket in the namespace, and brings its thread back. The thread
// cannot simply be discarded: the processes that it once started would die with it.
func within[T any](n namespace, open func() (T, error)) (socket T, err error) {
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

// network is a container engine's bridge, and the host that it is on. Nothing
// leads out of it.
type network struct {
	t    *testing.T
	host namespace
}

const gateway = "172.30.0.1"

// addresses gives each container its address by name, as an engine's DNS would.
var addresses = map[string]string{
	"kafka": "172.30.0.2", "app": "172.30.0.3", "kafka-1": "172.30.0.11", "kafka-2": "172.30.0.12", "kafka-3": "172.30.0.13",
}

func newNetwork(t *testing.T) *network {
	n := &network{t, newNamespace(t)}
	n.host.ip(t, "link add bridge0 up type bridge")
	n.host.ip(t, "address add %s/24 dev bridge0", gateway)
	return n
}

func (n *network) attach(name string) namespace {
	inner := newNamespace(n.t)
	n.host.ip(n.t, "link add to-%s master bridge0 up type veth peer name eth0 netns %s", name, inner)
	inner.ip(n.t, "address add %s/24 dev eth0", addresses[name])
	inner.ip(n.t, "link set eth0 up")
	inner.ip(n.t, "route add default via %s", gateway)
	return inner
}

// dialFromHost reaches only the host's own ports, as on a desktop engine, whose
// containers' addresses lead nowhere.
func (n *network) dialFromHost(ctx context.Context, _, address string) (net.Conn, error) {
	port, local := strings.CutPrefix(address, "localhost:")
	if !local {
		return nil, fmt.Errorf("the host has no route to %s", address)
	}
	return within(n.host, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp4", "127.0.0.1:"+port) })
}

// publish relays a port of the host to a container, so that its clients arrive from the gateway.
func (n *network) publish(hostPort, name, port string) {
	listener, err := within(n.host, func() (net.Listener, error) { return net.Listen("tcp4", "127.0.0.1:"+hostPort) })
	require.NoError(n.t, err)
	n.t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			inner, err := within(n.host, func() (net.Conn, error) { return net.Dial("tcp4", net.JoinHostPort(addresses[name], port)) })
			if err != nil {
				_ = outer.Close()
				continue
			}
			go relay(inner, outer)
			go relay(outer, inner)
		}
	}()
}
