package bench

import (
	"bufio"
	"crypto/tls"
	"testing"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

// startWithTLS returns a lone broker whose load goes over TLS, with the cipher that the broker prefers.
func startWithTLS(t *testing.T, name string) *server {
	authority := keytest.Issue(nil, "authority", keytest.Authority)
	broker := keytest.Issue(authority, "localhost")
	options, launch := brokerOptions(1), rig.StartKafka
	if name != kafka {
		options, launch = unsyncedOptions(1), rig.StartKlamm
		options.Binary = binaryOf(name)
	}
	options.Listeners = map[string]string{"SSL": "SSL"}
	options.Settings["ssl.keystore.type"] = "PEM"
	options.Settings["ssl.keystore.key"] = broker.KeyPEM()
	options.Settings["ssl.keystore.certificate.chain"] = broker.CertificatePEM()
	cluster := launch(t, options)
	s := fromCluster(name, cluster)
	s.secureAddr, s.trust = cluster.ListenerAddrs("SSL")[0], authority.Client()
	return s
}

// dial connects to the first broker, over TLS if it has that.
func (s *server) dial(t *testing.T) *pipe {
	if s.secureAddr == "" {
		return dial(t, s.addrs[0])
	}
	conn := tls.Client(dial(t, s.secureAddr).Conn, s.trust)
	return &pipe{Conn: conn, reader: bufio.NewReaderSize(conn, 16<<10)}
}
