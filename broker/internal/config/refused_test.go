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
		create.topic.policy.class.name delegation.token.secret.key group.share.dlq.manager.class.name principal.builder.class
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
	require.ErrorContains(t, settings.Check(kmsg.ConfigResourceTypeBroker, "1", map[string]string{jaas: placeholder}), "has a placeholder")
}
