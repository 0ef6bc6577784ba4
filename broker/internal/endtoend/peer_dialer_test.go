package endtoend

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
)

const clusterID = "MkU3OEVBNTcwNTJENDM2Qk"

// nodeSettings has clients on a plain listener, and nodes on two with SASL.
func nodeSettings(user, password string) map[string]string {
	return map[string]string{
		"cluster.id":                     clusterID,
		"listeners":                      "CLIENT://127.0.0.1:0,NODE://127.0.0.1:0,CONTROLLER://127.0.0.1:0",
		"listener.security.protocol.map": "CLIENT:PLAINTEXT,NODE:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
		"inter.broker.listener.name":     "NODE",
		"controller.listener.names":      "CONTROLLER",
		"sasl.enabled.mechanisms":        "PLAIN",
		"sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_node="secret" user_client="other" ` +
			`username="` + user + `" password="` + password + `";`,

		"connection.failed.authentication.delay.ms": "0",
	}
}

type countingDialer struct {
	*peer.Dialer
	dials atomic.Int32
}

// dialerOf returns a dialer that believes broker id of a cluster to be at address.
func dialerOf(t *testing.T, overrides map[string]string, cluster string, id int32, address string) *countingDialer {
	settings, _, err := config.Load(config.Sources{Overrides: overrides})
	require.NoError(t, err)
	at, err := net.ResolveTCPAddr("tcp", address)
	require.NoError(t, err)
	endpoint := metadata.Endpoint{Listener: settings.Node().InterBrokerListener, Host: "127.0.0.1", Port: int32(at.Port)}
	change, err := metadata.Empty().Apply(1, []metadata.Record{
		&metadata.ClusterRecord{ID: cluster},
		&metadata.BrokerRecord{Broker: metadata.Broker{ID: id, Epoch: 1, Endpoints: []metadata.Endpoint{endpoint}}},
	})
	require.NoError(t, err)

	d := new(countingDialer)
	d.Dialer, err = peer.NewDialer(peer.Options{
		Settings: settings,
		Image:    func() *metadata.Image { return change.New },
		Dial: func(_ context.Context, address string) (net.Conn, error) {
			d.dials.Add(1)
			return net.Dial("tcp", address)
		},
	})
	require.NoError(t, err)
	t.Cleanup(d.Close)
	return d
}

func TestBrokerMustBeTheOneThatWasMeant(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"cluster.id": clusterID}
	address := brokertest.Start(t, brokertest.Settings(settings)).Addrs()[0]
	_, err := dialerOf(t, settings, clusterID, 2, address).Broker(t.Context(), 2)
	require.ErrorIs(t, err, kerr.BrokerNotAvailable)
	_, err = dialerOf(t, settings, "another", 1, address).Broker(t.Context(), 1)
	require.ErrorIs(t, err, kerr.BrokerNotAvailable)

	dialer := dialerOf(t, settings, clusterID, 1, address)
	_, err = dialer.Broker(t.Context(), 7)
	require.ErrorIs(t, err, kerr.BrokerNotAvailable)
	for range 3 {
		_, err := dialer.Request(t.Context(), 1, kmsg.NewPtrMetadataRequest())
		require.NoError(t, err)
	}
	require.EqualValues(t, 1, dialer.dials.Load(), "the connection is pooled")
}

func TestRequestEndsWithItsContext(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"cluster.id": clusterID}
	address := brokertest.Start(t, brokertest.Settings(settings), brokertest.Topic("t", 1)).Addrs()[0]
	conn, err := dialerOf(t, settings, clusterID, 1, address).Broker(t.Context(), 1)
	require.NoError(t, err)

	poll := kmsg.NewPtrFetchRequest()
	poll.Version, poll.MinBytes, poll.MaxWaitMillis = 12, 1, 3_600_000
	poll.Topics = []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = conn.Request(ctx, poll)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestRequestThatIsGivenUpIsNotLeftWithTheKernel(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, giveUp := context.WithCancel(t.Context())
	dialer, failed := dialerOf(t, nil, clusterID, 1, listener.Addr().String()), make(chan error)
	go func() {
		_, err := dialer.Broker(ctx, 1)
		failed <- err
	}()
	silent, err := listener.Accept()
	require.NoError(t, err)
	defer silent.Close()
	_, err = silent.Read(make([]byte, 1))
	require.NoError(t, err)

	giveUp()
	require.ErrorIs(t, <-failed, context.Canceled)
	_, err = io.ReadAll(silent)
	require.Error(t, err, "the connection is reset, where a close would first deliver what is queued")
}

func TestConnectionOutlivesItsFirstLogin(t *testing.T) {
	t.Parallel()
	const lifetime = 2 * time.Second
	settings := nodeSettings("node", "secret")
	settings["listeners"] = "NODE://127.0.0.1:0,CONTROLLER://127.0.0.1:0"
	settings["listener.name.node.connections.max.reauth.ms"] = fmt.Sprint(lifetime.Milliseconds())
	address := brokertest.Start(t, brokertest.Settings(settings)).Addrs()[0]
	conn, err := dialerOf(t, settings, clusterID, 1, address).Broker(t.Context(), 1)
	require.NoError(t, err)
	defer conn.Close()

	<-time.After(lifetime) // the broker now ends the connection at any request but a login
	_, err = conn.Request(t.Context(), kmsg.NewPtrMetadataRequest())
	require.NoError(t, err)
}
