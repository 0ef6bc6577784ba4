package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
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
	list := func(variable string) []string {
		return strings.FieldsFunc(l.secret(env, variable), func(r rune) bool { return strings.ContainsRune(",; ", r) })
	}
	users, passwords := list("KAFKA_CLIENT_USERS"), list("KAFKA_CLIENT_PASSWORDS")
	if len(users) != len(passwords) {
		l.fail(usersOrigin, "names %d users, but KAFKA_CLIENT_PASSWORDS has %d passwords", len(users), len(passwords))
		return
	}
	var clients []login
	for i, user := range users {
		clients = append(clients, login{user, passwords[i]})
	}
	broker := login{cmp.Or(l.secret(env, "KAFKA_INTER_BROKER_USER"), "user"), l.secret(env, "KAFKA_INTER_BROKER_PASSWORD")}
	controller := login{cmp.Or(l.secret(env, "KAFKA_CONTROLLER_USER"), "controller_user"), l.secret(env, "KAFKA_CONTROLLER_PASSWORD")}

	l.setDefault("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", usersOrigin)
	if scram := jaasUsers("", append(clients, broker)); scram != "" {
		l.setDefault("klamm.scram.users", scram, usersOrigin)
	}
	controllers := split(strings.ToLower(l.values["controller.listener.names"].raw))
	for _, listener := range controllers {
		l.setLogins(listener, controller, nil)
	}
	interBroker := strings.ToLower(trim(cmp.Or(l.values["inter.broker.listener.name"].raw, l.values["security.inter.broker.protocol"].raw)))
	for _, item := range split(strings.ToLower(l.values["listeners"].raw)) {
		if listener, _, _ := strings.Cut(item, "://"); listener == interBroker {
			l.setLogins(listener, broker, clients)
		} else if !slices.Contains(controllers, listener) {
			l.setLogins(listener, login{}, clients)
		}
	}
}

const usersOrigin = "$KAFKA_CLIENT_USERS"

// login is a user. One with no password is not set.
type login struct{ user, password string }

// setLogins gives a listener its PLAIN users, and the user with which this
// node logs in to the same listener of others.
func (l *loader) setLogins(listener string, node login, clients []login) {
	set := func(mechanism, module, options string) {
		if options != "" {
			l.setDefault(listenerPrefix+listener+"."+mechanism+".sasl.jaas.config", javaSecurity+module+" required"+options+";", usersOrigin)
		}
	}
	var own string
	if node.password != "" {
		own = " username=" + jaasQuote(node.user) + " password=" + jaasQuote(node.password)
	}
	set("plain", "plain.PlainLoginModule", own+jaasUsers("user_", append([]login{node}, clients...)))
	set("scram-sha-256", "scram.ScramLoginModule", own)
	set("scram-sha-512", "scram.ScramLoginModule", own)
}

func jaasUsers(prefix string, logins []login) (options string) {
	for _, login := range logins {
		if login.password != "" {
			options += " " + prefix + login.user + "=" + jaasQuote(login.password)
		}
	}
	return options
}

func jaasQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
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
	set("ssl.client.auth", env["KAFKA_TLS_CLIENT_AUTH"])
	if keystore == "" {
		return // the stores are set with Kafka's keys, or their absence is reported later
	}
	set("ssl.client.auth", "required")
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
