package connect

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

func TestInlineStoresNeedNoFileAndNoPassword(t *testing.T) {
	authority := keytest.Issue(nil, "authority")
	for _, format := range keytest.Formats {
		p := Properties{
			"security.protocol": "ssl", "linger.ms": "5", "sasl.password": "of no use",
			"ssl.keystore.location":   writeFile(t, "keys", string(format.KeyStore(keytest.Issue(authority, "client"), authority))),
			"ssl.truststore.location": writeFile(t, "trusted", string(format.TrustStore(authority))),
			"ssl.keystore.password":   keytest.Password, "ssl.truststore.password": keytest.Password,
		}
		fromFiles, err := p.tlsConfig()
		require.NoError(t, err)
		inline, err := p.Inline()
		require.NoError(t, err)
		require.NoError(t, os.Remove(p["ssl.keystore.location"]))
		require.NoError(t, os.Remove(p["ssl.truststore.location"]))

		require.Len(t, inline, 4)
		config, err := clientconfig.TLS(inline)
		require.NoError(t, err)
		require.True(t, config.RootCAs.Equal(fromFiles.RootCAs))
		require.Equal(t, fromFiles.Certificates[0].Certificate, config.Certificates[0].Certificate)
	}
}

func TestInlineLoginNeedsNoJAASFile(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+writeFile(t, "jaas.conf", `KafkaClient { M required username="id" password="hmac" tokenauth=true; };`))
	inline, err := Properties{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-256"}.Inline()
	require.NoError(t, err)
	require.Equal(t, []string{"id", "hmac"}, []string{inline["sasl.username"], inline["sasl.password"]})
	require.Contains(t, inline["sasl.jaas.config"], "tokenauth=true")
}

func TestTicketCacheCannotBeInlined(t *testing.T) {
	_, err := Properties{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "GSSAPI"}.Inline()
	require.ErrorContains(t, err, "brokers cannot use your ticket cache")
}
