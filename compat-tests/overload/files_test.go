package overload

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestConnectionsLeaveTheLogsTheirDescriptors(t *testing.T) {
	for _, limit := range []int{256, 1024, 8192} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			node, httpAddr := startUnder(t, rig.Options{}, "prlimit", fmt.Sprintf("--nofile=%d", limit))
			partitions := min(2*limit, 10_000)
			createTopic(t, node, "wide", int32(partitions))

			var producers []*wiretest.Conn
			for range limit {
				conn := wiretest.Dial(t, node.Addr)
				if _, err := conn.Request(new(kmsg.ApiVersionsRequest)); err == nil {
					producers = append(producers, conn)
				}
			}
			browsers := 0
			for range limit {
				conn, err := net.Dial("tcp", httpAddr)
				require.NoError(t, err)
				t.Cleanup(func() { _ = conn.Close() })
				_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n") // a refusal shows in the read
				if response, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
					require.NoError(t, response.Body.Close())
					browsers++
				}
			}
			t.Logf("%d Kafka and %d HTTP connections were let in", len(producers), browsers)
			require.Greater(t, len(producers), limit/4)
			require.Positive(t, browsers, "health checks get through when Kafka's clients have taken all theirs")

			var all errgroup.Group
			for i, conn := range producers {
				all.Go(func() error {
					for round := range 10 {
						// Small writes share the journal, and large ones are synced in place.
						first := (i*4 + round*37) % (partitions - 4)
						if err := produce(conn, produceOf("wide", int32(first), 4, 100+round%5/4*100_000)); err != nil {
							return err
						}
					}
					return nil
				})
			}
			require.NoError(t, all.Wait())
			require.NotContains(t, node.Log(), "too many open files")
		})
	}
}
