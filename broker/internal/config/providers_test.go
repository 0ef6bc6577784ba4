package config

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
)

func withProvider(variables ...string) []string {
	return append(variables, "KAFKA_CONFIG_PROVIDERS=env", "KAFKA_CONFIG_PROVIDERS_ENV_CLASS=org.apache.kafka.common.config.provider.EnvVarConfigProvider",
		`KAFKA_CONFIG_PROVIDERS_ENV_PARAM_ALLOWLIST_PATTERN=APP_\\w+`, "APP_NUMBER=7777", "APP_TEXT=s3cret", "APP_ODD=${s3cret}", "OTHER=s3cret")
}

func TestSuppliedValueTakesEffectAndIsNeverShown(t *testing.T) {
	settings, warnings := loadEnviron(t, withProvider(
		"KAFKA_LOG_RETENTION_MINUTES=${env:APP_NUMBER}", "KAFKA_BROKER_RACK=rack-${env:APP_TEXT}", "KAFKA_NODE_ID=${env:APP_NUMBER}",
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:${env:APP_NUMBER}", `KAFKA_SASL_JAAS_CONFIG=M required user_a="${env:APP_ODD}";`,
		"KAFKA_GROUP_CONSUMER_MAX_SIZE=${env:APP_NUMBER}", "KAFKA_LOG_DIR=/${env:APP_TEXT}")...)
	require.Empty(t, warnings)
	settings, err := settings.With(map[string]string{"num.partitions": "2"})
	require.NoError(t, err)
	require.EqualValues(t, 7777*60_000, setting.TopicRetentionMs.Get(settings.Topic(nil)))
	require.Equal(t, `M required user_a="${s3cret}";`, setting.SASLJAASConfig.Get(settings))
	require.EqualValues(t, 7777, settings.Node().ID)

	altered := settings.WithDynamic(pairs("log.retention.ms=5"), nil)
	shown, err := json.Marshal([]any{
		settings.Explain(), settings.Describe(), settings.Topic(nil).Describe(), settings.Group(nil).Describe(), altered.Describe(), altered.Topic(nil).Describe(),
	})
	require.NoError(t, err)
	require.NotRegexp(t, "7777|s3cret|466620000", string(shown))
	require.True(t, entry(t, settings.Topic(nil).Describe(), "retention.ms").Sensitive)
	require.Equal(t, "5", *entry(t, altered.Topic(nil).Describe(), "retention.ms").Value)
}

func TestErrorDoesNotShowASuppliedValue(t *testing.T) {
	for variable, cause := range map[string]string{
		"KAFKA_NUM_PARTITIONS=${env:APP_TEXT}":                "num.partitions cannot take",
		"KAFKA_LISTENERS=${env:APP_TEXT}://:1":                "listener",
		"KAFKA_REPLICA_LAG_TIME_MAX_MS=-${env:APP_NUMBER}":    "replica.lag.time.max.ms",
		"KAFKA_BROKER_RACK=${env:OTHER}":                      "allow-list",
		"KAFKA_SASL_JAAS_CONFIG=${file:/etc/kafka/jaas:text}": "nothing fills in",
	} {
		_, _, err := Load(Sources{Environ: withProvider(variable)})
		require.ErrorContains(t, err, cause)
		require.NotRegexp(t, "(?i)7777|s3cret", err.Error())
	}
}

func TestAlteredSettingTakesAPlaceholderOnlyWhereItStaysSecret(t *testing.T) {
	const jaas, password = "listener.name.plaintext.plain.sasl.jaas.config", "listener.name.plaintext.ssl.key.password"
	settings, _ := loadEnviron(t, withProvider()...)
	for _, test := range []struct{ name, text, cause string }{
		{password, "${env:APP_TEXT}", ""},
		{jaas, "${env:APP_TEXT}", ""},
		{jaas, `M required user_a="${env:APP_TEXT}" password=${env:APP_TEXT};`, ""},
		{jaas, `M required user_${env:APP_TEXT}="known";`, "only for"},
		{jaas, `M required user_a="${env:APP_TEXT}" unsecuredValidatorRequiredScope="${env:APP_TEXT}";`, "only for"},
		{"listener.name.plaintext.sasl.oauthbearer.jwks.endpoint.url", "http://localhost/${env:APP_TEXT}", "only for"},
		{"log.retention.ms", "${env:APP_NUMBER}", "only for"},
	} {
		values := map[string]string{test.name: test.text}
		checkErr := settings.Check(kmsg.ConfigResourceTypeBroker, "1", values)
		pending := settings.WithDynamic(nil, values)
		require.Empty(t, pending.own, "a placeholder is never the value")
		filled, err := pending.Filled()
		if test.cause == "" {
			require.NoError(t, checkErr)
			require.NoError(t, err)
			require.Contains(t, filled.own[test.name].text, "s3cret")
		} else {
			require.ErrorContains(t, checkErr, test.cause)
			require.ErrorContains(t, err, test.cause)
			require.Empty(t, filled.own)
		}
	}
	require.ErrorContains(t, settings.Check(kmsg.ConfigResourceTypeBroker, "", pairs("config.providers=v config.providers.v.class=com.example.Vault")), "com.example.Vault")
}

func TestControllerWithoutProvidersTakesABrokersPlaceholders(t *testing.T) {
	values := map[string]string{"listener.name.app.plain.sasl.jaas.config": `M required user_a="${env:APP_TEXT}";`}
	require.NoError(t, load(t, "").Check(kmsg.ConfigResourceTypeBroker, "2", values))
}
