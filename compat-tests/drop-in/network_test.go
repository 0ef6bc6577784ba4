package dropin

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// network is a container engine's bridge, and the host that it is on. Nothing
// leads out of it.
type network struct {
	t    *testing.T
	host rig.Namespace
}

const gateway = "172.30.0.1"

// addresses gives each container its address by name, as an engine's DNS would.
var addresses = map[string]string{
	"kafka": "172.30.0.2", "app": "172.30.0.3", "kafka-1": "172.30.0.11", "kafka-2": "172.30.0.12", "kafka-3": "172.30.0.13",
}

func newNetwork(t *testing.T) *network {
	n := &network{t, rig.NewNamespace(t)}
	n.host.IP(t, "link add bridge0 up type bridge")
	n.host.IP(t, "address add %s/24 dev bridge0", gateway)
	return n
}

func (n *network) attach(name string) rig.Namespace {
	inner := rig.NewNamespace(n.t)
	n.host.IP(n.t, "link add to-%s master bridge0 up type veth peer name eth0 netns %s", name, inner)
	inner.IP(n.t, "address add %s/24 dev eth0", addresses[name])
	inner.IP(n.t, "link set eth0 up")
	inner.IP(n.t, "route add default via %s", gateway)
	return inner
}

// dialFromHost reaches only the host's own ports, as on a desktop engine, whose
// containers' addresses lead nowhere.
func (n *network) dialFromHost(ctx context.Context, _, address string) (net.Conn, error) {
	port, local := strings.CutPrefix(address, "localhost:")
	if !local {
		return nil, fmt.Errorf("the host has no route to %s", address)
	}
	return rig.Within(n.host, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp4", "127.0.0.1:"+port) })
}

// publish relays a port of the host to a container, so that its clients arrive from the gateway.
func (n *network) publish(hostPort, name, port string) {
	listener, err := rig.Within(n.host, func() (net.Listener, error) { return net.Listen("tcp4", "127.0.0.1:"+hostPort) })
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
			inner, err := rig.Within(n.host, func() (net.Conn, error) { return net.Dial("tcp4", net.JoinHostPort(addresses[name], port)) })
			if err != nil {
				_ = outer.Close()
				continue
			}
			go relay(inner, outer)
			go relay(outer, inner)
		}
	}()
}
