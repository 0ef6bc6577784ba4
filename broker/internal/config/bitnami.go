package config

import (
	"cmp"
	"slices"
	"strings"
)

// bitnamiSecurityVariables are read by the scripts of Bitnami's image, and by no other's.
var bitnamiSecurityVariables = []string{
	"KAFKA_CLIENT_USERS", "KAFKA_CLIENT_PASSWORDS", "KAFKA_INTER_BROKER_USER", "KAFKA_INTER_BROKER_PASSWORD",
	"KAFKA_CONTROLLER_USER", "KAFKA_CONTROLLER_PASSWORD",
	"KAFKA_TLS_TYPE", "KAFKA_TLS_CLIENT_AUTH", "KAFKA_TLS_TRUSTSTORE_FILE", "KAFKA_CERTIFICATE_PASSWORD",
}

// readVariablesFromFiles gives a variable the content of the file that its _FILE twin names.
func (l *loader) readVariablesFromFiles(env environment) {
	for _, variable := range append([]string{"KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID", "KAFKA_INITIAL_CONTROLLERS"}, bitnamiSecurityVariables...) {
		twin := variable + "_FILE"
		if env[twin] != "" {
			env[variable] = l.readSecretFile(twin, env[twin])
		}
		delete(env, twin)
	}
}

func (env environment) isBitnami() bool {
	for name := range env {
		if strings.HasPrefix(name, bitnamiPrefix) || strings.HasPrefix(name, "KAFKA_TLS_") || slices.Contains(bitnamiSecurityVariables, name) {
			return true
		}
	}
	return false
}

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

func (l *loader) readBitnamiUsers(env environment) {
	list := func(variable string) []string {
		return strings.FieldsFunc(env[variable], func(r rune) bool { return strings.ContainsRune(",; ", r) })
	}
	users, passwords := list("KAFKA_CLIENT_USERS"), list("KAFKA_CLIENT_PASSWORDS")
	if len(users) == 0 && len(passwords) == 1 {
		users = []string{"user"}
	}
	if len(users) != len(passwords) {
		l.fail(usersOrigin, "names %d users, but KAFKA_CLIENT_PASSWORDS has %d passwords", len(users), len(passwords))
		return
	}
	var clients []login
	for i, user := range users {
		clients = append(clients, login{user, passwords[i]})
	}
	broker := login{cmp.Or(env["KAFKA_INTER_BROKER_USER"], "user"), env["KAFKA_INTER_BROKER_PASSWORD"]}
	controller := login{cmp.Or(env["KAFKA_CONTROLLER_USER"], "controller_user"), env["KAFKA_CONTROLLER_PASSWORD"]}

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
