package security

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

type starter = func(testing.TB, rig.Options) *rig.Cluster

// onBoth holds Kafka and Klamm to the same expectations.
func onBoth(t *testing.T, test func(t *testing.T, start starter, isKafka bool)) {
	t.Run("Kafka", func(t *testing.T) { test(t, rig.StartKafka, true) })
	t.Run("Klamm", func(t *testing.T) { test(t, rig.StartKlamm, false) })
}

func write(t *testing.T, path string, content []byte) string {
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func newFile(t *testing.T, content []byte) string {
	return write(t, filepath.Join(t.TempDir(), "store"), content)
}

// store is a file and its type. Unless it is PEM, keytest.Password opens it.
type store struct {
	format      keytest.Format
	path        string
	keyPassword string
}

// addListener adds a TLS listener that demands a client certificate.
func addListener(options *rig.Options, name string, keys, trusted store) {
	if options.Listeners == nil {
		options.Listeners, options.Settings = make(map[string]string), make(map[string]string)
	}
	options.Listeners[name] = "SSL"
	prefix := prefixOf(name)
	options.Settings[prefix+"client.auth"] = "required"
	for role, s := range map[string]store{"keystore": keys, "truststore": trusted} {
		options.Settings[prefix+role+".type"], options.Settings[prefix+role+".location"] = string(s.format), s.path
		if s.format != "PEM" {
			options.Settings[prefix+role+".password"] = keytest.Password
		}
	}
	if keys.keyPassword != "" {
		options.Settings[prefix+"key.password"] = keys.keyPassword
	}
}

func prefixOf(listener string) string { return "listener.name." + strings.ToLower(listener) + ".ssl." }

// shownTo returns the broker's certificate, or nil if it does not serve the client.
func shownTo(address string, client *keytest.Party) []byte {
	conn, err := tls.Dial("tcp", address, client.Client())
	if err != nil {
		return nil
	}
	defer conn.Close()
	if _, err = wiretest.New(conn).Request(new(kmsg.ApiVersionsRequest)); err != nil {
		return nil
	}
	return conn.ConnectionState().PeerCertificates[0].Raw
}
