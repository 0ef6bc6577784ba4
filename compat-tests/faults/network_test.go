package faults

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/internal/testkit/nemesis"
)

// Broker N is 10.0.N.2, in a network namespace whose only link leads to the hub.
// The hub routes between them, and its clients are 10.0.N.1 to broker N.

func (n *node) Host() string    { return fmt.Sprintf("10.0.%d.2", n.id) }
func (n *node) gateway() string { return fmt.Sprintf("10.0.%d.1", n.id) }

// machine is a thread with a network namespace of its own, which the processes that it starts inherit.
type machine chan func()

func (m machine) do(work func() error) error {
	done := make(chan error)
	m <- func() { done <- work() }
	return <-done
}

func prepareHub(t *testing.T) {
	links, err := net.Interfaces()
	require.NoError(t, err)
	for _, link := range links {
		require.Zero(t, link.Flags&net.FlagUp, "%s is up, so this is not a new network namespace", link.Name)
	}
	require.NoError(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
}

func (n *node) plugIn() {
	n.machine = make(machine)
	go func() {
		runtime.LockOSThread() // for good: no other goroutine may run in the namespace
		for work := range n.machine {
			work()
		}
	}()
	var thread int
	require.NoError(n.t, n.machine.do(func() error {
		thread = unix.Gettid()
		return unix.Unshare(unix.CLONE_NEWNET)
	}))
	require.NoError(n.t, ip("link add to%[1]d type veth peer name hub netns %[2]d\naddr add %[3]s/24 dev to%[1]d\nlink set to%[1]d up", n.id, thread, n.gateway()))
	require.NoError(n.t, n.machine.do(func() error {
		return ip("link set lo up\naddr add %s/24 dev hub\nlink set hub up\nroute add default via %s", n.Host(), n.gateway())
	}))
}

func ip(format string, args ...any) error {
	return script(fmt.Sprintf(format, args...), "ip", "-batch", "-")
}

func script(text, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdin = strings.NewReader(text + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s\n%s", program, err, output, text)
	}
	return nil
}

// firewall has the hub drop packets, with a table of nftables for each fault.
func firewall(t *testing.T) nemesis.Drop {
	tables := 0
	return func(flows ...nemesis.Flow) (heal func()) {
		tables++
		var rules strings.Builder
		for _, flow := range flows {
			rules.WriteString(match(flow) + " drop\n")
		}
		name := fmt.Sprint("fault", tables)
		table := fmt.Sprintf("table ip %s {\n", name)
		for _, hook := range []string{"prerouting", "output"} {
			table += fmt.Sprintf("chain %[1]s {\ntype filter hook %[1]s priority 0\n%[2]s}\n", hook, &rules)
		}
		require.NoError(t, script(table+"}", "nft", "-f", "-"))
		return func() { require.NoError(t, script("delete table ip "+name, "nft", "-f", "-")) }
	}
}

func match(flow nemesis.Flow) string {
	to := addresses(flow.To, (*node).Host)
	if flow.To == nil {
		to = addresses(flow.From, (*node).gateway)
	}
	text := fmt.Sprintf("ip saddr { %s } ip daddr { %s }", addresses(flow.From, (*node).Host), to)
	if flow.FromPort != 0 {
		text += fmt.Sprint(" tcp sport ", flow.FromPort)
	}
	if flow.ToPort != 0 {
		text += fmt.Sprint(" tcp dport ", flow.ToPort)
	}
	return text
}

func addresses(brokers nemesis.Cluster, of func(*node) string) string {
	var all []string
	for _, broker := range brokers {
		all = append(all, of(broker.(*node)))
	}
	return strings.Join(all, ", ")
}
