package source

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSettingsThatNameAFileOrACommandAreRefused(t *testing.T) {
	for _, key := range []string{"ssl.keystore.location", "ssl.truststore.location", "sasl.kerberos.keytab", "sasl.kerberos.kinit.cmd", "config.providers"} {
		_, err := Open(map[string]string{"bootstrap.servers": "source:9092", key: "/secret"}, nil)
		require.ErrorContains(t, err, "no client setting "+key)
	}
	_, err := Open(map[string]string{
		"bootstrap.servers": "source:9092", "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "GSSAPI",
		"sasl.jaas.config": `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="/secret" principal="a@R";`,
	}, nil)
	require.EqualError(t, err, "the Kerberos login is missing or damaged")
}

func TestLooseLineOfASecretIsNotShown(t *testing.T) {
	_, err := Open(map[string]string{"MIIEs3cret": ""}, nil)
	require.ErrorContains(t, err, "no client setting with such a name")
}

func TestClientDialsThroughTheSeamWithTLSToo(t *testing.T) {
	unplugged := errors.New("unplugged")
	for _, protocol := range []string{"PLAINTEXT", "SSL"} {
		client, err := Open(map[string]string{"bootstrap.servers": "source:9092", "security.protocol": protocol},
			func(context.Context, string, string) (net.Conn, error) { return nil, unplugged })
		require.NoError(t, err)
		require.ErrorIs(t, client.Ping(t.Context()), unplugged)
		client.Close()
	}
}
