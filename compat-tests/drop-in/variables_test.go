package dropin

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required "

func plainLogin(user, password string) kgo.Opt {
	return kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism())
}

func tlsTrusting(t *testing.T, server identity, clients ...identity) kgo.Opt {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	require.True(t, config.RootCAs.AppendCertsFromPEM([]byte(server.certificatePEM)))
	for _, client := range clients {
		pair, err := tls.X509KeyPair([]byte(client.certificatePEM), []byte(client.keyPEM))
		require.NoError(t, err)
		config.Certificates = append(config.Certificates, pair)
	}
	return kgo.DialTLSConfig(config)
}

func TestVariablesMeanWhatTheyDoInKafkasImage(t *testing.T) {
	// Each is a key, the text of its variable, and the value that it must have.
	values := [][3]string{
		{"broker.rack", `a\tb\\c\:\=\u0041\d`, "a\tb\\c:=Ad"},
		{"sasl.kerberos.service.name", "one \\\n   two\\\r\n\tthree\n", "one twothree"},
		{"sasl.kerberos.kinit.cmd", "first line\nsecond line", "first line"},
		{"sasl.oauthbearer.scope", `  = "read" # all  `, `= "read" # all`},
		{"sasl.oauthbearer.expected.issuer", `\ud83d\ude00`, "😀"},
		{"sasl.oauthbearer.sub.claim.name", "'sub'\nlog.retention.hours=5", "'sub'"},
		{"ssl.principal.mapping.rules", `RULE:^CN=(\\w+)$/$1/, \ DEFAULT`, `RULE:^CN=(\w+)$/$1/,  DEFAULT`},
		{"num.partitions", "2", "2"},
		{"unstable.api.versions.enable", "true", "true"},
		{"unstable.feature.versions.enable", "true", "true"},
	}
	// Each is the text of a JAAS variable, and the password that it gives ann.
	logins := [][2]string{
		{plainModule + "\\\nuser_ann=\"block\";\n", "block"},
		{plainModule + `\ user_ann="folded";`, "folded"},
		{plainModule + `user_ann=\"escaped\";`, "escaped"},
		{plainModule + `user_ann="a\\"b\\\\c\\101";`, `a"b\cA`},
		{plainModule + `user_ann="\\${inline}";`, "${inline}"},
	}
	lineBreaksOfPEM := []string{`\n`, " \\\n  ", ` \ `}
	server := selfSigned(t, "localhost", "changeit")

	onBothProducts(t, func(t *testing.T, s *service, launch func() *rig.Process) {
		maps.Copy(s.variables, map[string]string{
			"KAFKA_CFG_NUM_PARTITIONS":         "5",
			"KAFKA_OPTS":                       "-Dinline=unused",
			"KAFKA_CONFIG_PROVIDERS":           "env",
			"KAFKA_CONFIG_PROVIDERS_ENV_CLASS": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
			"KAFKA_SSL_PROVIDER":               "SunJSSE",
			"KAFKA_SSL_ENGINE_FACTORY_CLASS":   "org.apache.kafka.common.security.ssl.DefaultSslEngineFactory",
		})
		for _, value := range values {
			s.variables["KAFKA_"+strings.ToUpper(strings.ReplaceAll(value[0], ".", "_"))] = value[1]
		}
		for i, login := range logins {
			s.listen(fmt.Sprint("APP", i), "SASL_PLAINTEXT")
			s.variables[fmt.Sprintf("KAFKA_LISTENER_NAME_APP%d_PLAIN_SASL_JAAS_CONFIG", i)] = login[0]
		}
		for i, lineBreak := range lineBreaksOfPEM {
			s.listen(fmt.Sprint("TLS", i), "SSL")
			prefix := fmt.Sprintf("KAFKA_LISTENER_NAME_TLS%d_SSL_KEYSTORE_", i)
			s.variables[prefix+"TYPE"] = "PEM"
			s.variables[prefix+"KEY"] = strings.ReplaceAll(strings.TrimSpace(server.keyPEM), "\n", lineBreak)
			s.variables[prefix+"CERTIFICATE_CHAIN"] = strings.ReplaceAll(strings.TrimSpace(server.certificatePEM), "\n", lineBreak)
		}

		settings := s.await(launch())
		for _, value := range values {
			assert.Equal(t, value[2], settings[value[0]], value[0])
		}
		assert.Equal(t, "5", settings["log.retention.hours"])
		for i, login := range logins {
			assert.NoError(t, s.ping(fmt.Sprint("APP", i), plainLogin("ann", login[1])), login[0])
		}
		for i, lineBreak := range lineBreaksOfPEM {
			assert.NoError(t, s.ping(fmt.Sprint("TLS", i), tlsTrusting(t, server)), "%q", lineBreak)
		}
	})
}

func TestJVMOptionsFillInTheJAASFile(t *testing.T) {
	order := []string{
		"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_GC_LOG_OPTS",
		"KAFKA_JMX_OPTS", "KAFKA_LOG4J_OPTS", "KAFKA_OPTS", "_JAVA_OPTIONS",
	}
	server, client, stranger := selfSigned(t, "localhost", "changeit"), selfSigned(t, "app", "changeit"), selfSigned(t, "stranger", "changeit")

	onBothProducts(t, func(t *testing.T, s *service, launch func() *rig.Process) {
		// Each user's password is the property of the same name.
		passwords := map[string]string{"spaced": `a b"c`, "quoted": `"s3cret"`, "listed": "a\tb c", "vm": `a\tb`, "once": "${spaced}"}
		for i, variable := range order {
			passwords[variable] = "from-" + variable
			for _, overridden := range order[i:] {
				s.variables[variable] += " -D" + overridden + "=from-" + overridden + "-too-early"
			}
			s.variables[variable] += " -D" + variable + "=from-" + variable
		}
		users := `user_mixed="${{kept}}${/}${vm}${open" `
		for user := range passwords {
			users += fmt.Sprintf("\n user_%s=\"${%[1]s}\"", user)
		}
		passwords["mixed"] = `${{kept}}/a\tb${open`
		s.variables["JAVA_TOOL_OPTIONS"] += ` -Dspaced="a b"'"c' -Djava.security.auth.login.config==file:` + s.file("KafkaServer { "+plainModule+users+"; };")
		s.variables["KAFKA_OPTS"] += ` -Dquoted="s3cret" -Donce=${spaced} @` + s.file("# a comment\n-Dlisted=\"a\\tb \\\n   c\"\n")
		s.variables["_JAVA_OPTIONS"] += " -XX:VMOptionsFile=" + s.file(`-Dvm="a\tb"`)
		s.listen("APP", "SASL_PLAINTEXT")

		s.variables["KAFKA_OPTS"] += " -Djavax.net.ssl.trustStorePassword=changeit -Djavax.net.ssl.trustStore=" + s.file(client.trustStore)
		maps.Copy(s.variables, map[string]string{
			"KAFKA_SSL_KEYSTORE_LOCATION": s.file(server.keyStore), "KAFKA_SSL_KEYSTORE_PASSWORD": "changeit", "KAFKA_SSL_CLIENT_AUTH": "required",
		})
		s.listen("MUTUAL", "SSL")

		s.await(launch())
		for user, password := range passwords {
			assert.NoError(t, s.ping("APP", plainLogin(user, password)), user)
		}
		assert.ErrorIs(t, s.ping("APP", plainLogin("quoted", "${quoted}")), kerr.SaslAuthenticationFailed)
		assert.NoError(t, s.ping("MUTUAL", tlsTrusting(t, server, client)))
		assert.Error(t, s.ping("MUTUAL", tlsTrusting(t, server, stranger)))
	})
}

func TestPlaceholderWithNoValueStopsTheStart(t *testing.T) {
	onBothProducts(t, func(t *testing.T, s *service, launch func() *rig.Process) {
		s.listen("APP", "SASL_PLAINTEXT")
		s.variables["KAFKA_OPTS"] = "-Djava.security.auth.login.config=" + s.file("KafkaServer { "+plainModule+`user_admin="${admin.password}"; };`)
		var exit *exec.ExitError
		require.ErrorAs(t, launch().Wait(), &exit)

		// Kafka's jars have no logger to give the reason, so show that nothing else was wrong.
		s.variables["KAFKA_OPTS"] += " -Dadmin.password=real"
		s.variables["KAFKA_LOG_DIRS"] += "-again"
		s.await(launch())
		require.NoError(t, s.ping("APP", plainLogin("admin", "real")))
	})
}

func TestToolsTakeTheirLoginAndTrustFromTheJVMsOptions(t *testing.T) {
	server := selfSigned(t, "localhost", "changeit")
	s := &service{t: t}
	cluster := rig.StartKlamm(t, rig.Options{
		Listeners: map[string]string{"APP": "SASL_SSL"},
		Args:      []string{"--topic", "orders"},
		Settings: map[string]string{
			"ssl.keystore.location": s.file(server.keyStore), "ssl.keystore.password": "changeit", "sasl.enabled.mechanisms": "PLAIN",
			"listener.name.app.plain.sasl.jaas.config": plainModule + `user_ann="two words";`,
		},
	})
	s.variables = map[string]string{
		"KAFKA_OPTS":        "-Djava.security.auth.login.config=" + s.file("KafkaClient { "+plainModule+`username="ann" password="${pw}"; };`),
		"JAVA_TOOL_OPTIONS": "-Dpw='two words' -Djavax.net.ssl.trustStorePassword=changeit -Djavax.net.ssl.trustStore=" + s.file(server.trustStore),
	}
	args := []string{
		"--list", "--bootstrap-server", cluster.ListenerAddrs("APP")[0],
		"--command-config", s.file("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nssl.endpoint.identification.algorithm=\n"),
	}
	link := filepath.Join(t.TempDir(), "kafka-topics.sh")
	require.NoError(t, os.Symlink(rig.Binary(t), link))
	standIn := exec.Command(link, args...)
	standIn.Env = s.environ()
	require.Equal(t, "orders", output(t, s.runClass(append([]string{"org.apache.kafka.tools.TopicCommand"}, args...)...)))
	require.Equal(t, "orders", output(t, standIn))
}
