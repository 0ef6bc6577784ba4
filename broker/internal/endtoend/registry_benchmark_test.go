package endtoend

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

// filledRegistry holds schemas of about 700 bytes, and has yet to load them. get returns how long a request took.
func filledRegistry(b *testing.B, count int) (cluster *brokertest.Cluster, get func(path string) time.Duration) {
	cluster = brokertest.Start(b, brokertest.HTTP(), schemasTopic("compact"))
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
	require.NoError(b, err)
	defer client.Close()
	var records []*kgo.Record
	for id := range count {
		var fields []string
		for field := range 15 {
			fields = append(fields, fmt.Sprint("field", id, "_", field))
		}
		records = append(records, foreignSchema(fmt.Sprint("s", id), id+1, fields...))
	}
	require.NoError(b, client.ProduceSync(b.Context(), records...).FirstErr())
	caller := &http.Client{Transport: new(http.Transport)}
	b.Cleanup(caller.CloseIdleConnections)
	return cluster, func(path string) time.Duration {
		began := time.Now()
		response, err := caller.Get("http://" + cluster.HTTPAddr() + path)
		require.NoError(b, err)
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(b, err)
		require.Equal(b, http.StatusOK, response.StatusCode)
		return time.Since(began)
	}
}

func BenchmarkRegistryLookupBesideHealthz(b *testing.B) {
	_, get := filledRegistry(b, 10_000)
	get("/registry/schemas/ids/1")
	var lookups, healthz time.Duration
	for id := 0; b.Loop(); id++ {
		lookups += get(fmt.Sprint("/registry/schemas/ids/", id%10_000+1))
		healthz += get("/healthz")
	}
	b.ReportMetric(float64(healthz)/float64(lookups), "of-healthz-rate")
}

func BenchmarkRegistryFirstLookup(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			cluster, get := filledRegistry(b, count)
			for b.Loop() {
				get(fmt.Sprint("/registry/schemas/ids/", count))
				b.StopTimer()
				require.NoError(b, testhook.Of(cluster).Stop(1))
				require.NoError(b, testhook.Of(cluster).Restart(b.Context(), 1))
				b.StartTimer()
			}
		})
	}
}
