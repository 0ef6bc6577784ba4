package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func pairs(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	return values
}

func load(t *testing.T, overrides string) *Settings {
	t.Helper()
	settings, _, err := Load(Sources{Overrides: pairs(overrides)})
	require.NoError(t, err)
	return settings
}

func TestNoSettingsMakeALoneBrokerOnLoopback(t *testing.T) {
	require.Equal(t, Node{
		ID: 1, Broker: true, Controller: true, LogDirs: []string{"./klamm-data"}, MetadataDir: "./klamm-data",
		Listeners: []Listener{{Name: "PLAINTEXT", Host: "localhost", Port: 9092}}, InterBrokerListener: "PLAINTEXT",
	}, load(t, "").Node())
}

func TestNodeOfACluster(t *testing.T) {
	node := load(t, `node.id=2 listeners=inner://[::1]:1,OUTER://0.0.0.0:2,C://:3 advertised.listeners=OUTER://example.org:20
		listener.security.protocol.map=INNER:SSL,OUTER:SASL_SSL,C:PLAINTEXT sasl.enabled.mechanisms=PLAIN
		inter.broker.listener.name=inner controller.listener.names=C controller.quorum.voters=1@a:3,2@b:3`).Node()
	require.Equal(t, []Listener{
		{Name: "INNER", TLS: true, Host: "::1", Port: 1},
		{Name: "OUTER", TLS: true, SASL: true, Port: 2, AdvertisedHost: "example.org", AdvertisedPort: 20},
		{Name: "C", Controller: true, Port: 3},
	}, node.Listeners)
	require.Equal(t, "INNER", node.InterBrokerListener)
	require.Equal(t, map[int32]string{1: "a:3", 2: "b:3"}, node.Voters)
}

func TestContradictionsAreRefusedByName(t *testing.T) {
	for overrides, want := range map[string]string{
		"node.id=1 broker.id=2":                                 "broker.id is 2",
		"listeners=PLAINTEXT://:1,SSL://a:1":                    "same port",
		"listeners=OUTER://:1":                                  "listener.security.protocol.map",
		"listeners=SASL_PLAINTEXT://:1":                         "Kerberos",
		"advertised.listeners=PLAINTEXT://0.0.0.0:9092":         "no client can connect",
		"inter.broker.listener.name=OTHER":                      "inter.broker.listener.name",
		"process.roles=broker":                                  "controller.quorum.voters",
		"controller.quorum.voters=2@a:1":                        "leaves out this controller",
		"controller.quorum.voters=1@a:1,2@b:1":                  "controller.listener.names",
		"log.dirs=a,./a":                                        "twice",
		"log.retention.hours=0":                                 "at least 1",
		"group.consumer.session.timeout.ms=1000":                "group.consumer.min.session.timeout.ms",
		"listeners=SSL://:1,C://:2 controller.listener.names=C": "protocol of the listener C",
	} {
		_, _, err := Load(Sources{Overrides: pairs(overrides)})
		require.ErrorContains(t, err, want, overrides)
	}
}

func TestListenerPrefixHoldsInAnyCase(t *testing.T) {
	settings := load(t, "listener.name.SSL.ssl.client.auth=required")
	require.Equal(t, "required", settings.ForListener("SSL", "").text("ssl.client.auth"))
}
