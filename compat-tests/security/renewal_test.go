package security

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestAlterToTheSamePathRenewsAStore(t *testing.T) {
	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		first := keytest.Issue(nil, "authority")
		var options rig.Options
		for _, format := range keytest.Formats {
			addListener(&options, string(format),
				store{format: format, path: newFile(t, format.KeyStore(keytest.Issue(first, "node")))},
				store{format: format, path: newFile(t, format.TrustStore(first))})
		}
		// Each of Kafka's network threads has its own stores, and they change one after another.
		options.Settings["num.network.threads"] = "1"
		node := start(t, options).Nodes[0]

		for _, format := range keytest.Formats {
			replace := func(role string, content []byte) int16 {
				key := prefixOf(string(format)) + role + ".location"
				return wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, wiretest.Dial(t, node.Addr), 1, &kmsg.IncrementalAlterConfigsRequest{
					Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
						ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
						Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: new(write(t, options.Settings[key], content))}},
					}},
				}).Resources[0].ErrorCode
			}
			address, client := node.Listeners[string(format)], keytest.Issue(first, "client")
			var renewed *keytest.Party
			for range 3 {
				renewed = keytest.Issue(first, "node")
				require.Zero(t, replace("keystore", format.KeyStore(renewed)))
				node.Await("the renewed certificate", func() bool { return bytes.Equal(renewed.Raw, shownTo(address, client)) })

				next, former := keytest.Issue(nil, "authority"), client
				client = keytest.Issue(next, "client")
				require.Zero(t, replace("truststore", format.TrustStore(next)))
				node.Await("the new authority", func() bool { return shownTo(address, client) != nil })
				require.Nil(t, shownTo(address, former))
			}
			require.Equal(t, isKafka, replace("keystore", []byte("nonsense")) == 0, "only Kafka reports success for a bad file")
			require.Equal(t, renewed.Raw, shownTo(address, client))
			write(t, options.Settings[prefixOf(string(format))+"keystore.location"], format.KeyStore(renewed))
		}
	})
}

// Kafka does not watch its stores, so this is Klamm's alone.
func TestClusterMovesToAnotherAuthorityWithoutARestart(t *testing.T) {
	const format keytest.Format = "PEM"
	stores := func(authority *keytest.Party) (keys, trusted []byte) {
		return format.KeyStore(keytest.Issue(authority, "node")), format.TrustStore(authority)
	}
	keys, trusted := stores(keytest.Issue(nil, "former"))
	keyPath, trustPath := newFile(t, keys), newFile(t, trusted)
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3, Listeners: map[string]string{"NODES": "SSL", "CONTROLLER": "SSL"}, Settings: map[string]string{
		"inter.broker.listener.name": "NODES", "ssl.client.auth": "required", "auto.create.topics.enable": "true",
		"ssl.keystore.location": keyPath, "ssl.truststore.location": trustPath, "default.replication.factor": "3", "min.insync.replicas": "3",
	}})
	keys, trusted = stores(keytest.Issue(nil, "next"))
	require.NoError(t, os.Rename(newFile(t, keys), keyPath))
	require.NoError(t, os.Rename(newFile(t, trusted), trustPath))
	for _, node := range cluster.Nodes {
		node.Await("both stores", func() bool { return strings.Count(node.Log(), "the store has changed") == 2 })
	}

	// The node that starts again knows only the new authority, and the others must reach it and be reached.
	require.NoError(t, cluster.Nodes[0].Stop())
	cluster.Nodes[0].Launch()
	cluster.Nodes[0].AwaitBrokers(3)
	client := rig.Client(t, cluster.Addrs(), kgo.AllowAutoTopicCreation(), kgo.RecordDeliveryTimeout(rig.Patience))
	for _, topic := range []string{"a", "b", "c"} {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
	}
}
