package endtoend

import (
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestKilledBrokerKeepsItsPortAndRefusesClients(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Faults())
	address := cluster.Addrs()[0]
	require.NoError(t, cluster.Faults().Kill(1))

	// Without SO_REUSEADDR, a bind is refused for just the ports that port 0 passes over.
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Close(socket)) }()
	at := netip.MustParseAddrPort(address)
	require.ErrorIs(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}), unix.EADDRINUSE)
	_, err = net.Dial("tcp", address)
	require.ErrorIs(t, err, unix.ECONNREFUSED)

	require.NoError(t, cluster.Faults().Restart(bounded(t)))
	require.Equal(t, []int32{1}, brokersOf(t, address))
}
