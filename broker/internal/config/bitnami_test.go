package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBitnamiUsersAreKnownOnlyToTheirListeners(t *testing.T) {
	settings, _ := loadEnviron(t, "KAFKA_CFG_LISTENERS=CLIENT://:1,INNER://:2,CONTROLLER://:3", "KAFKA_CFG_CONTROLLER_LISTENER_NAMES=CONTROLLER",
		"KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CLIENT:SASL_PLAINTEXT,INNER:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
		"KAFKA_CFG_INTER_BROKER_LISTENER_NAME=INNER", "KAFKA_CLIENT_USERS=a,b", "KAFKA_CLIENT_PASSWORDS=1;2",
		"KAFKA_INTER_BROKER_PASSWORD=3", "KAFKA_CONTROLLER_PASSWORD=4")
	require.Equal(t, `user_a="1" user_b="2";`, plainOptions(settings, "CLIENT"))
	require.Equal(t, `username="user" password="3" user_user="3" user_a="1" user_b="2";`, plainOptions(settings, "INNER"))
	require.Equal(t, `username="controller_user" password="4" user_controller_user="4";`, plainOptions(settings, "CONTROLLER"))
}

func plainOptions(settings *Settings, listener string) string {
	_, options, _ := strings.Cut(settings.ForListener(listener, "PLAIN").text("sasl.jaas.config"), " required ")
	return options
}

func TestBitnamiPasswordAloneIsThatOfUser(t *testing.T) {
	settings, _ := loadEnviron(t, "KAFKA_LISTENERS=SASL_PLAINTEXT://:1", "KAFKA_CLIENT_PASSWORDS=1")
	require.Equal(t, `user_user="1";`, plainOptions(settings, "SASL_PLAINTEXT"))
}

func TestBitnamiTLSVariablesHoldWhereverTheKeyStoreIs(t *testing.T) {
	settings, _ := loadEnviron(t, "KAFKA_LISTENERS=SSL://:1,SASL_SSL://:2", "KAFKA_SSL_KEYSTORE_LOCATION=/elsewhere/broker.jks",
		"KAFKA_TLS_CLIENT_AUTH=requested", "KAFKA_TLS_SASL_SSL_CLIENT_AUTH=required", "KAFKA_TLS_TRUSTSTORE_FILE=/trust.jks", "KAFKA_CERTIFICATE_PASSWORD=1")
	require.Equal(t, "requested", settings.ForListener("SSL", "").text("ssl.client.auth"))
	require.Equal(t, "required", settings.ForListener("SASL_SSL", "").text("ssl.client.auth"))
	require.Equal(t, "/trust.jks", settings.text("ssl.truststore.location"))
	require.Equal(t, "1", settings.text("ssl.keystore.password"))
}

func TestBitnamiStoresAreFoundByName(t *testing.T) {
	c := containerFiles{files: map[string]string{"/conf/certs/kafka.keystore.jks": "", "/opt/bitnami/kafka/config/certs/kafka.truststore.jks": ""}}
	settings, _, err := c.load(t, "KAFKA_CFG_LISTENERS=SSL://:1", "KAFKA_MOUNTED_CONF_DIR=/conf")
	require.NoError(t, err)
	require.Equal(t, "/conf/certs/kafka.keystore.jks", settings.text("ssl.keystore.location"))
	require.Equal(t, "/opt/bitnami/kafka/config/certs/kafka.truststore.jks", settings.text("ssl.truststore.location"))
	require.Equal(t, "required", settings.text("ssl.client.auth"))

	_, _, err = c.load(t, "KAFKA_CFG_LISTENERS=SSL://:1", "KAFKA_TLS_TYPE=DER")
	require.ErrorContains(t, err, "$KAFKA_TLS_TYPE: must be JKS or PEM")
}

func TestBitnamiVariablesMayBeInFiles(t *testing.T) {
	c := containerFiles{files: map[string]string{"/run/id": "abc\r\n", "/run/auth": "required\n", "/run/passwords": "1,2\n"}}
	for _, variable := range []string{"KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID"} {
		settings, warnings, err := c.load(t, variable+"_FILE=/run/id", variable+"=overruled", "KAFKA_LISTENERS=SASL_SSL://:1",
			"KAFKA_TLS_CLIENT_AUTH_FILE=/run/auth", "KAFKA_CLIENT_USERS=a,b", "KAFKA_CLIENT_PASSWORDS_FILE=/run/passwords")
		require.NoError(t, err)
		require.Empty(t, warnings)
		require.Equal(t, "abc", settings.Node().ClusterID)
		require.Equal(t, "required", settings.text("ssl.client.auth"))
		require.Equal(t, `user_a="1" user_b="2";`, plainOptions(settings, "SASL_SSL"))
	}
	_, _, err := c.load(t, "KAFKA_CLUSTER_ID_FILE=/run/missing")
	require.ErrorContains(t, err, "$KAFKA_CLUSTER_ID_FILE: cannot read the file")
}
