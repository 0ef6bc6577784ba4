package connect

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

func selfSigned(t *testing.T, commonName string, names ...string) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}, DNSNames: names, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

func TestWhatIsLeftOutOfAStoreIsNamed(t *testing.T) {
	bundle := keytest.Format("PEM").TrustStore(keytest.UnknownCurve("odd"), keytest.Issue(nil, "authority"))
	ignored := Properties{"security.protocol": "SASL_SSL", "ssl.truststore.certificates": string(bundle)}.Ignored()
	require.Len(t, ignored, 1)
	require.Contains(t, ignored[0], `a part of ssl.truststore.certificates: the certificate of "CN=odd" is left out`)
}

func TestCommonNameCountsIfTheCertificateHasNoOther(t *testing.T) {
	serve := func(commonName string, names ...string) Properties {
		certificate, key := selfSigned(t, commonName, names...)
		cluster := brokertest.Start(t,
			brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SSL"),
			brokertest.Setting("ssl.keystore.type", "PEM"),
			brokertest.Setting("ssl.keystore.certificate.chain", certificate),
			brokertest.Setting("ssl.keystore.key", key))
		_, port, err := net.SplitHostPort(cluster.Addrs()[0])
		require.NoError(t, err)
		return Properties{"bootstrap.servers": "localhost:" + port, "security.protocol": "SSL", "ssl.truststore.certificates": certificate}
	}
	dial := func(p Properties) error {
		client, err := p.Dial(t.Context())
		if err == nil {
			client.Close()
		}
		return err
	}
	named, misnamed := serve("localhost"), serve("other")
	anyHost := Properties{"ssl.endpoint.identification.algorithm": ""}
	stranger, _ := selfSigned(t, "stranger")
	untrusting := named.With(Properties{"ssl.truststore.certificates": stranger})

	require.NoError(t, dial(named))
	require.ErrorContains(t, dial(misnamed), "wanted to match localhost")
	require.NoError(t, dial(misnamed.With(anyHost)))
	require.ErrorContains(t, dial(serve("localhost", "other")), "valid for other")
	require.ErrorContains(t, dial(untrusting), "unknown authority")
	require.ErrorContains(t, dial(untrusting.With(anyHost)), "unknown authority")
}
