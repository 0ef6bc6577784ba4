package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// bitnamiCertificateDirs are where Bitnami's image looks for stores.
var bitnamiCertificateDirs = []string{"/opt/bitnami/kafka/config/certs", "/bitnami/kafka/config/certs"}

// readBitnamiSecurity turns the variables for users and certificates of
// Bitnami's image into Kafka's keys, where those are not set already.
func (l *loader) readBitnamiSecurity(env environment) {
	if !env.isBitnami() {
		return
	}
	protocols := strings.ToUpper(l.values["listener.security.protocol.map"].raw + l.values["listeners"].raw)
	if strings.Contains(protocols, "SASL_") {
		l.readBitnamiUsers(env)
	}
	if strings.Contains(protocols, "SSL") {
		l.readBitnamiCertificates(env)
	}
}

// secret returns a variable, or the content of the file that its _FILE twin names.
func (l *loader) secret(env environment, variable string) string {
	if path := env[variable+"_FILE"]; path != "" {
		return l.readSecretFile(variable+"_FILE", path)
	}
	return env[variable]
}

func (l *loader) readBitnamiUsers(env environment) {
	const origin = "$KAFKA_CLIENT_USERS"
	list := func(variable string) []string {
		return strings.FieldsFunc(l.secret(env, variable), func(r rune) bool { return strings.ContainsRune(",; ", r) })
	}
	users, passwords := list("KAFKA_CLIENT_USERS"), list("KAFKA_CLIENT_PASSWORDS")
	if len(users) != len(passwords) {
		l.fail(origin, "names %d users, but KAFKA_CLIENT_PASSWORDS has %d passwords", len(users), len(passwords))
		return
	}
	quote := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
	const module = javaSecurity + "plain.PlainLoginModule required"
	var clients strings.Builder
	for i, user := range users {
		fmt.Fprintf(&clients, " user_%s=%s", user, quote(passwords[i]))
	}
	// A node's own user is known only to the listener that nodes reach it on.
	nodeLogin := func(prefix, defaultUser string) string {
		user, password := cmp.Or(l.secret(env, prefix+"_USER"), defaultUser), l.secret(env, prefix+"_PASSWORD")
		if password == "" {
			return ""
		}
		return fmt.Sprintf(" username=%s password=%s user_%s=%[2]s", quote(user), quote(password), user)
	}
	setJAAS := func(listener, options string) {
		if options != "" {
			l.setDefault(listenerPrefix+listener+".plain.sasl.jaas.config", module+options+";", origin)
		}
	}

	l.setDefault("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", origin)
	for _, controller := range split(strings.ToLower(l.values["controller.listener.names"].raw)) {
		setJAAS(controller, nodeLogin("KAFKA_CONTROLLER", "controller_user"))
	}
	interBroker := strings.ToLower(trim(cmp.Or(l.values["inter.broker.listener.name"].raw, l.values["security.inter.broker.protocol"].raw)))
	for _, item := range split(strings.ToLower(l.values["listeners"].raw)) {
		switch listener, _, _ := strings.Cut(item, "://"); {
		case listener == interBroker:
			setJAAS(listener, nodeLogin("KAFKA_INTER_BROKER", "user")+clients.String())
		case !strings.Contains(","+strings.ToLower(l.values["controller.listener.names"].raw)+",", ","+listener+","):
			setJAAS(listener, clients.String())
		}
	}
}

func (l *loader) readBitnamiCertificates(env environment) {
	const origin = "$KAFKA_TLS_TYPE"
	find := func(name string) string {
		for _, dir := range bitnamiCertificateDirs {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name)
			}
		}
		return ""
	}
	set := func(key, text string) {
		if text != "" {
			l.setDefault(key, text, origin)
		}
	}
	format := strings.ToUpper(cmp.Or(env["KAFKA_TLS_TYPE"], "JKS"))
	password := l.secret(env, "KAFKA_CERTIFICATE_PASSWORD")
	keystore := find("kafka.keystore." + strings.ToLower(format))
	if keystore == "" {
		return // the stores are set with Kafka's keys, or their absence is reported later
	}
	set("ssl.client.auth", cmp.Or(env["KAFKA_TLS_CLIENT_AUTH"], "required"))
	set("ssl.keystore.type", format)
	set("ssl.truststore.type", format)
	set("ssl.truststore.location", cmp.Or(env["KAFKA_TLS_TRUSTSTORE_FILE"], find("kafka.truststore."+strings.ToLower(format))))
	set("ssl.key.password", password)
	if format == "PEM" {
		set("ssl.keystore.certificate.chain", l.readSecretFile("KAFKA_TLS_TYPE", keystore))
		set("ssl.keystore.key", l.readSecretFile("KAFKA_TLS_TYPE", strings.TrimSuffix(keystore, "pem")+"key"))
		return
	}
	set("ssl.keystore.location", keystore)
	set("ssl.keystore.password", password)
	set("ssl.truststore.password", password)
}
