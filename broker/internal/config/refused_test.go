package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestKeyThatIsSafeToIgnoreDoesNotStopTheStart(t *testing.T) {
	settings, warnings, err := loadText(t, strings.ReplaceAll(`
		unstable.api.versions.enable=true
		unstable.feature.versions.enable=true
		remote.log.storage.system.enable=true
		config.providers=env,file
		group.share.persister.class.name=org.apache.kafka.server.share.persister.NoOpStatePersister
		sasl.client.callback.handler.class=*.authenticator.SaslClientCallbackHandler
		sasl.login.class=*.authenticator.DefaultLogin
		sasl.oauthbearer.jwt.retriever.class=*.oauthbearer.ClientCredentialsJwtRetriever
		sasl.oauthbearer.jwt.validator.class=*.oauthbearer.BrokerJwtValidator
		ssl.engine.factory.class=*.ssl.DefaultSslEngineFactory
		ssl.provider=SunJSSE`, "*.", javaSecurity))
	require.NoError(t, err)
	require.Empty(t, warnings)
	require.ErrorContains(t, settings.Check(kmsg.ConfigResourceTypeTopic, "t", map[string]string{"remote.storage.enable": "true"}), "tiered storage")
}

func TestForeignClassOrFileStopsTheStart(t *testing.T) {
	for name := range strings.FieldsSeq(`alter.config.policy.class.name authorizer.class.name client.quota.callback.class
		create.topic.policy.class.name group.share.dlq.manager.class.name principal.builder.class
		sasl.client.callback.handler.class sasl.login.class sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.private.key.file
		sasl.oauthbearer.assertion.template.file sasl.oauthbearer.jwt.retriever.class sasl.oauthbearer.jwt.validator.class
		security.providers ssl.engine.factory.class ssl.provider`) {
		_, _, err := loadText(t, name+"=com.example.Own")
		require.ErrorContains(t, err, ":1: "+name)
	}
}

func TestPlaceholderForAProviderNeverBecomesTheValue(t *testing.T) {
	const jaas, placeholder = "sasl.jaas.config", `M required user_a="x${file:/s3cret:a}";`
	_, _, err := loadText(t, "config.providers=env,file\n"+jaas+"="+placeholder)
	require.ErrorContains(t, err, `sasl.jaas.config has a placeholder for "file" of config.providers`)
	require.NotContains(t, err.Error(), "s3cret")

	settings, _, err := loadText(t, "config.providers=file\nssl.key.password=${other:x}")
	require.NoError(t, err)
	_, err = settings.WithDynamic(nil, map[string]string{jaas: placeholder}).Filled()
	require.ErrorContains(t, err, "has a placeholder")
}

func TestPlaceholderNeverBecomesAPassword(t *testing.T) {
	const jaas = "KAFKA_LISTENER_NAME_SASL_SSL_PLAIN_SASL_JAAS_CONFIG=M required "
	listener := []string{"KAFKA_LISTENERS=SASL_SSL://:1", "KAFKA_SASL_ENABLED_MECHANISMS=PLAIN", "KAFKA_OPTS=-Ds3cret=unused"}
	for _, variable := range []string{
		jaas + `user_a="${s3cret}";`, jaas + `user_a='${s3cret}';`, jaas + `user_a=${s3cret};`, jaas + `user_a="a-${s3cret}";`,
		jaas + `user_a="${s3cret:-b c}";`, jaas + `user_a="${env:s3cret}";`,
		`KLAMM_SCRAM_USERS=a="${s3cret}"`, "KAFKA_CLIENT_PASSWORDS=${s3cret}",
	} {
		_, _, err := Load(Sources{Environ: append(listener, variable)})
		require.ErrorContains(t, err, "has a placeholder", variable)
		require.NotContains(t, err.Error(), "s3cret")
	}

	settings, warnings := loadEnviron(t, append(listener, jaas+`user_a="\\${meant}" user_b="x${7%}";`)...)
	require.Empty(t, warnings)
	altered := map[string]string{"listener.name.sasl_ssl.plain.sasl.jaas.config": `M required user_a="${s3cret}";`}
	require.ErrorContains(t, settings.Check(kmsg.ConfigResourceTypeBroker, "1", altered), "has a placeholder")
}

func TestMechanismThatIsNotServedIsFoundBeforeTheStart(t *testing.T) {
	for mechanisms, cause := range map[string]string{"plain": `"plain"`, "PLAIN,SCRAM-SHA256": `"SCRAM-SHA256"`, "PLAIN,GSSAPI": "Kerberos", "": "no mechanism"} {
		_, _, err := loadText(t, "listeners=SASL_PLAINTEXT://:1\nsasl.enabled.mechanisms="+mechanisms)
		require.ErrorContains(t, err, ":2: sasl.enabled.mechanisms gives the listener SASL_PLAINTEXT "+cause)
	}
}
