package config

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJAASFileIsNamedByAnyVariableOfTheJVM(t *testing.T) {
	settings, warnings := loadEnviron(t, `JAVA_TOOL_OPTIONS=-Djava.security.auth.login.config="/my files/jaas.conf" -Dpassword=s3cret`)
	require.Equal(t, "/my files/jaas.conf", settings.text(loginConfigKey))
	require.NotContains(t, fmt.Sprint(warnings, settings.Describe(), settings.Explain()), "s3cret")
}

func TestTrustStoreOfTheJVMServesListenersThatHaveNone(t *testing.T) {
	store := filepath.Join(t.TempDir(), "trust.jks")
	environ := []string{
		"KAFKA_LISTENERS=SSL://:1,SASL_SSL://:2", "KAFKA_SASL_ENABLED_MECHANISMS=PLAIN", "KAFKA_LISTENER_NAME_SASL_SSL_SSL_TRUSTSTORE_CERTIFICATES=own",
		"KAFKA_OPTS=-Djavax.net.ssl.trustStore=" + store + " -Djavax.net.ssl.trustStorePassword=s3cret",
	}
	// The file is missing. Java would then trust the system's authorities; here the listener fails to load it.
	settings, warnings := loadEnviron(t, environ...)
	require.Empty(t, warnings)
	require.Equal(t, store, settings.ForListener("SSL", "").text("ssl.truststore.location"))
	require.Equal(t, "s3cret", settings.ForListener("SSL", "").text("ssl.truststore.password"))
	require.Empty(t, settings.ForListener("SASL_SSL", "").text("ssl.truststore.location"))
	require.NotContains(t, fmt.Sprint(settings.Explain()), "s3cret")

	settings, _ = loadEnviron(t, append(environ, "KAFKA_SSL_TRUSTSTORE_LOCATION=/own.jks")...)
	require.Equal(t, "/own.jks", settings.ForListener("SSL", "").text("ssl.truststore.location"))
}
