package network

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const address = "127.1.0.2:9092"

var clientHost, serverHost = netip.MustParseAddr("127.1.0.1"), netip.MustParseAddr("127.1.0.2")

type pair struct {
	*Network
	client, server *Process
	near, far      net.Conn
}

func connected(t *testing.T, seed uint64, test func(*testing.T, pair)) {
	synctest.Test(t, func(t *testing.T) {
		p := pair{Network: New(seed, time.Millisecond)}
		p.client, p.server = p.Process(clientHost), p.Process(serverHost)
		listener, err := p.server.Listen(address)
		require.NoError(t, err)
		p.near, err = p.client.Dial(t.Context(), address)
		require.NoError(t, err)
		p.far, err = listener.Accept()
		require.NoError(t, err)
		test(t, p)
	})
}

func write(t *testing.T, conn net.Conn, text string) {
	_, err := conn.Write([]byte(text))
	require.NoError(t, err)
}

func fromClient(from, _ netip.AddrPort) bool { return from.Addr() == clientHost }

func TestBytesArriveInOrderAfterDelaysThatTheSeedFixes(t *testing.T) {
	arrival := func(seed uint64) (at time.Time) {
		connected(t, seed, func(t *testing.T, p pair) {
			var sent string
			for i := range 500 {
				sent += string(rune('一' + i))
				write(t, p.near, string(rune('一'+i)))
			}
			require.NoError(t, p.near.Close())
			got, err := io.ReadAll(p.far)
			require.NoError(t, err)
			require.Equal(t, sent, string(got))
			at = time.Now()
		})
		return at
	}
	require.True(t, arrival(1).Equal(arrival(1)))
	require.False(t, arrival(1).Equal(arrival(2)))
}

func TestWhatIsDroppedArrivesAfterTheHealingUnlessItsSenderResets(t *testing.T) {
	for _, reset := range []bool{false, true} {
		connected(t, 1, func(t *testing.T, p pair) {
			write(t, p.near, "early")
			time.Sleep(time.Second)
			heal := p.Drop(fromClient)
			write(t, p.near, ", late")
			if reset {
				require.NoError(t, p.near.(*conn).SetLinger(0))
			}
			require.NoError(t, p.near.Close())

			require.NoError(t, p.far.SetReadDeadline(time.Now().Add(time.Minute)))
			got, err := io.ReadAll(p.far)
			require.ErrorIs(t, err, os.ErrDeadlineExceeded)
			require.Equal(t, "early", string(got))

			require.NoError(t, p.far.SetReadDeadline(time.Time{}))
			time.AfterFunc(time.Second, heal)
			if got, err = io.ReadAll(p.far); reset {
				require.ErrorIs(t, err, syscall.ECONNRESET)
				require.Empty(t, got)
			} else {
				require.NoError(t, err)
				require.Equal(t, ", late", string(got))
			}
		})
	}
}

func TestAProcessThatExitsMayOrMayNotDeliverItsLastBytes(t *testing.T) {
	outcomes := map[string]bool{}
	for seed := range uint64(16) {
		connected(t, seed, func(t *testing.T, p pair) {
			write(t, p.near, "last")
			p.client.Exit()
			got, err := io.ReadAll(p.far)
			require.Equal(t, len(got) == 0, err != nil)
			outcomes[string(got)] = true
		})
	}
	require.True(t, outcomes[""] && outcomes["last"])
}

func TestADeadProcessRefusesAndAnUnreachableOneIsSilent(t *testing.T) {
	connected(t, 1, func(t *testing.T, p pair) {
		p.server.Exit()
		_, err := p.client.Dial(t.Context(), address)
		require.ErrorIs(t, err, syscall.ECONNREFUSED)

		p.Drop(fromClient)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = p.client.Dial(ctx, address)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
