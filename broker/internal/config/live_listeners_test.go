package config

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzDynamicListeners(f *testing.F) {
	static, _, err := Load(Sources{Overrides: map[string]string{
		"listeners": "INNER://:1,CONTROLLER://:2", "controller.listener.names": "CONTROLLER", "listener.security.protocol.map": "INNER:PLAINTEXT,CONTROLLER:PLAINTEXT",
	}})
	require.NoError(f, err)
	f.Add("OUTER://[::1]:3,INNER://a:4,CONTROLLER://:2", "OUTER:SSL,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT")
	f.Add("OUTER://:1,CONTROLLER://:2", "OUTER:PLAINTEXT,CONTROLLER:PLAINTEXT")
	f.Add("INNER://:1,CONTROLLER://:2", "INNER:PLAINTEXT,CONTROLLER:SSL")
	f.Add("INNER://:1,CONTROLLER://:3", "INNER:SSL,CONTROLLER:PLAINTEXT")
	f.Fuzz(func(t *testing.T, listeners, protocols string) {
		altered := static.WithDynamic(nil, map[string]string{"listeners": listeners, "listener.security.protocol.map": protocols})
		node := altered.Node()
		require.Equal(t, "INNER", node.InterBrokerListener)
		for _, name := range []string{"INNER", "CONTROLLER"} {
			require.True(t, slices.ContainsFunc(node.Listeners, func(l Listener) bool { return l.Name == name && !l.TLS && !l.SASL }), "the node is cut off from the others")
		}
		require.Equal(t, static.Node(), altered.WithDynamic(nil, nil).Node())
	})
}

func TestTheListenerThatGuardsHTTPCannotBeRemoved(t *testing.T) {
	static, _, err := Load(Sources{Overrides: map[string]string{"listeners": "PLAINTEXT://:1,SSL://:2", "klamm.http.listener": "ssl"}})
	require.NoError(t, err)
	require.NoError(t, static.WithDynamic(nil, map[string]string{"listeners": "PLAINTEXT://:1,SSL://:3"}).CheckListeners())
	require.ErrorContains(t, static.WithDynamic(nil, map[string]string{"listeners": "PLAINTEXT://:1"}).CheckListeners(), "klamm.http.listener")
}
