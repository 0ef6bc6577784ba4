package helm

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	domain  = ".shop.svc.cluster.local"
	service = name + domain
)

// cluster stands in for Kubernetes' network, DNS and services. Nothing leads out of it.
type cluster struct {
	t       *testing.T
	release release
	secrets map[string]map[string]string
	// node holds the bridge. Probes and clients come from there.
	node rig.Namespace

	mutex    sync.Mutex
	pods     []*pod
	attached int
}

func newCluster(t *testing.T, values string, secrets map[string]map[string]string) *cluster {
	t.Setenv("CGO_ENABLED", "0") // a pod's root has no C library
	c := &cluster{t: t, release: render(t, values), secrets: secrets, node: rig.NewNamespace(t)}
	c.node.IP(t, "link add bridge0 up type bridge")
	c.node.IP(t, "address add 172.30.0.1/24 dev bridge0")
	return c
}

func (c *cluster) hostName(p *pod) string {
	return p.name + "." + c.release[statefulSet].Spec.ServiceName + domain
}

// attach gives a pod a new namespace and address, and tells every pod of it.
func (c *cluster) attach(p *pod) rig.Namespace {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.attached++
	p.address = fmt.Sprintf("172.30.0.%d", 10+c.attached)
	inner := rig.NewNamespace(c.t)
	c.node.IP(c.t, "link add pod%d master bridge0 up type veth peer name eth0 netns %s", c.attached, inner)
	inner.IP(c.t, "address add %s/24 dev eth0", p.address)
	inner.IP(c.t, "link set eth0 up")

	require.True(c.t, c.release["Service/"+c.release[statefulSet].Spec.ServiceName].Spec.PublishNotReady)
	var hosts strings.Builder
	for _, other := range c.pods {
		fmt.Fprintln(&hosts, other.address, c.hostName(other))
	}
	for _, other := range c.pods {
		path := filepath.Join(other.root, "etc", "hosts")
		require.NoError(c.t, os.WriteFile(path+".new", []byte(hosts.String()), 0o644))
		require.NoError(c.t, os.Rename(path+".new", path))
	}
	return inner
}

// resolve turns a pod's name into its address, and a port of the client service into that of a ready pod.
func (c *cluster) resolve(address string) (string, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	for _, p := range c.pods {
		if host == c.hostName(p) {
			return net.JoinHostPort(p.address, port), nil
		}
		for _, offered := range c.release["Service/"+name].Spec.Ports {
			if host == service && p.ready && strconv.Itoa(offered.Port) == port {
				return p.port(offered.Target), nil
			}
		}
	}
	return "", &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Name: address, Err: "no such host"}}
}

func (c *cluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	resolved, err := c.resolve(address)
	if err != nil {
		return nil, err
	}
	return c.dialAddress(ctx, network, resolved)
}

func (c *cluster) dialAddress(ctx context.Context, _, address string) (net.Conn, error) {
	return rig.Within(c.node, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp4", address) })
}

// addPod starts the pod with the next ordinal, and does not wait.
func (c *cluster) addPod() *pod {
	p := c.newPod(len(c.pods))
	c.mutex.Lock()
	c.pods = append(c.pods, p)
	c.mutex.Unlock()
	p.start()
	return p
}

func (c *cluster) upgrade(values string) {
	next := render(c.t, values)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.release = next
}
