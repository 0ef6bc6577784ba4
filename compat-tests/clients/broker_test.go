package clients

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// broker has a plaintext listener, one with SASL, and one with SASL over TLS.
type broker struct {
	*rig.Node
	admin *kadm.Client
	ca    string
}

func startBroker(t *testing.T) *broker {
	const modules = "org.apache.kafka.common.security."
	ca, keystore := writeCertificate(t)
	options := rig.Options{
		Listeners: map[string]string{"SASL": "SASL_PLAINTEXT", "TLS": "SASL_SSL"},
		Settings: map[string]string{
			"sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"ssl.keystore.type":       "PEM",
			"ssl.keystore.location":   keystore,
		},
	}
	for _, listener := range []string{"listener.name.sasl.", "listener.name.tls."} {
		for mechanism, module := range map[string]string{
			"plain":         fmt.Sprintf("plain.PlainLoginModule required user_%s=%q;", user, password),
			"scram-sha-256": "scram.ScramLoginModule required;",
			"scram-sha-512": "scram.ScramLoginModule required;",
			"oauthbearer":   `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		} {
			options.Settings[listener+mechanism+".sasl.jaas.config"] = modules + module
		}
	}
	start := rig.StartKlamm
	if *onKafka {
		start = rig.StartKafka
	}
	cluster := start(t, options)

	admin := kadm.NewClient(rig.Client(t, cluster.Addrs()))
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Password: password, Mechanism: mechanism, Iterations: 4096}})
		require.NoError(t, err)
		require.NoError(t, altered.Error())
	}
	return &broker{Node: cluster.Nodes[0], admin: admin, ca: ca}
}

// writeCertificate writes a self-signed certificate for loopback, alone and with its key.
func writeCertificate(t *testing.T) (ca, keystore string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	ca, keystore = filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "keystore.pem")
	require.NoError(t, os.WriteFile(ca, public, 0o600))
	require.NoError(t, os.WriteFile(keystore, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), public...), 0o600))
	return ca, keystore
}

// tls returns the job's TLS settings for a client in Go, or nil.
func (j job) tls() (*tls.Config, error) {
	if j.CA == "" {
		return nil, nil
	}
	certificate, err := os.ReadFile(j.CA)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &tls.Config{RootCAs: roots}, err
}

func unsecuredToken() string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, user, time.Now().Add(time.Hour).Unix())) + "."
}
