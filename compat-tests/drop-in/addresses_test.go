package dropin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const advice = "set advertised.listeners"

func TestOneListenerServesTheHostAndOtherContainers(t *testing.T) {
	network := newNetwork(t)
	kafka, app := network.container("kafka", ""), network.container("app", "")
	network.publish("9092", "kafka", "9092")
	kafka.start()

	network.roundTripFromHost("9092")
	app.roundTrip("kafka:9092")
	require.Contains(t, app.shell("kafka-cluster list-endpoints -b kafka:9092"), addresses["kafka"])
	require.NotContains(t, kafka.Log(), advice)
}

func TestRemappedPortEarnsOneLineOfAdvice(t *testing.T) {
	network := newNetwork(t)
	kafka := network.container("kafka", "")
	network.publish("19092", "kafka", "9092")
	kafka.start()

	producer := rig.Client(t, []string{"localhost:19092"}, kgo.Dialer(network.dialFromHost), kgo.AllowAutoTopicCreation())
	producer.Produce(t.Context(), &kgo.Record{Topic: "t"}, nil)
	kafka.awaitLine(advice)
	require.Contains(t, kafka.Log(), "clients at "+gateway+" keep being told that this broker is at localhost:9092")
	require.Equal(t, 1, strings.Count(kafka.Log(), advice))
}
