package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const guardedListeners = `
listeners=OUTER://:9092,LOGIN://:9093
listener.security.protocol.map=OUTER:SSL,LOGIN:SASL_PLAINTEXT,OTHER_NODES:SSL,SSL:SSL
inter.broker.listener.name=OUTER
sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
`

func TestKeyThatWouldNarrowAListenerMustReachOne(t *testing.T) {
	for entry, listener := range map[string]string{
		"listener.name.outre.ssl.client.auth=required":                                  "OUTER",
		"listener.name.ssl.ssl.client.auth=required":                                    "OUTER",
		"listener.name.outer.plain.ssl.client.auth=required":                            "OUTER",
		"listener.name.outre.ssl.truststore.location=/ca.jks\nssl.client.auth=required": "OUTER",
		"listener.name.logn.sasl.enabled.mechanisms=PLAIN":                              "LOGIN",
		"listener.name.logn.plain.sasl.jaas.config=s3cret":                              "LOGIN",
		"listener.name.login.oauth.sasl.oauthbearer.jwks.endpoint.url=file:/keys.json":  "LOGIN",
	} {
		_, _, err := loadText(t, guardedListeners+entry)
		name, _, _ := strings.Cut(entry, "=")
		require.ErrorContains(t, err, `server.properties:6: "`+name, entry)
		require.ErrorContains(t, err, "the listener "+listener+" may be more open")
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestHarmlessKeyForNoListenerGetsAWarning(t *testing.T) {
	for _, entries := range []string{
		"listener.name.old.ssl.keystore.location=/old.jks",
		"listener.name.old.ssl.client.auth=none",
		"listener.name.old.ssl.client.auth=required\nssl.client.auth=required",
		"listener.name.old.ssl.client.auth=required\nlistener.name.outer.ssl.client.auth=none",
		"listener.name.old.scram-sha-256.sasl.jaas.config=x",
		"listener.name.old.scram-sha-256.sasl.jaas.config=x\nlistener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256",
		"listener.name.old.ssl.truststore.location=/old.jks",
		"listener.name.old.ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
	} {
		_, warnings, err := loadText(t, guardedListeners+entries)
		require.NoError(t, err, entries)
		require.Len(t, warnings, 1, entries)
		require.Contains(t, warnings[0], `server.properties:6: "listener.name.old.`)
	}
}

func TestKeysInAnyCaseOrForAnotherNodePassInSilence(t *testing.T) {
	settings, warnings, err := loadText(t, guardedListeners+
		"listener.name.other_nodes.ssl.client.auth=required\nlistener.name.LOGIN.PLAIN.sasl.jaas.config=x")
	require.NoError(t, err)
	require.Empty(t, warnings)
	require.Equal(t, "x", settings.ForListener("LOGIN", "PLAIN").text("sasl.jaas.config"))
}

func TestDynamicKeyThatWouldNarrowAListenerMustReachOne(t *testing.T) {
	settings, _, err := loadText(t, guardedListeners)
	require.NoError(t, err)
	require.NoError(t, settings.WithDynamic(nil, map[string]string{"listener.name.outer.ssl.client.auth": "required"}).CheckListenerKeys())
	require.ErrorContains(t, settings.WithDynamic(nil, map[string]string{"listener.name.outre.ssl.client.auth": "required"}).CheckListenerKeys(), "OUTER")
}
