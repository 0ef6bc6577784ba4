package container

import (
	"cmp"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// BitnamiPrefix begins the variables that spell a key for Bitnami's image.
const BitnamiPrefix = "KAFKA_CFG_"

// bitnamiSecurityVariables are read by the scripts of Bitnami's image, and by no other's.
var bitnamiSecurityVariables = []string{
	"KAFKA_CLIENT_USERS", "KAFKA_CLIENT_PASSWORDS", "KAFKA_INTER_BROKER_USER", "KAFKA_INTER_BROKER_PASSWORD",
	"KAFKA_CONTROLLER_USER", "KAFKA_CONTROLLER_PASSWORD",
	"KAFKA_TLS_TYPE", "KAFKA_TLS_CLIENT_AUTH", "KAFKA_TLS_TRUSTSTORE_FILE", "KAFKA_CERTIFICATE_PASSWORD",
}

// ReadVariablesFromFiles gives a variable the content of the file that its _FILE twin names.
func (c *Container) ReadVariablesFromFiles() {
	for _, variable := range append([]string{"KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID", "KAFKA_INITIAL_CONTROLLERS"}, bitnamiSecurityVariables...) {
		twin := variable + "_FILE"
		if c.Env[twin] != "" {
			c.Env[variable] = c.readSecretFile(twin, c.Env[twin])
		}
		delete(c.Env, twin)
	}
}

func (c *Container) isBitnami() bool {
	for name := range c.Env {
		if strings.HasPrefix(name, BitnamiPrefix) || strings.HasPrefix(name, "KAFKA_TLS_") || slices.Contains(bitnamiSecurityVariables, name) {
			return true
		}
	}
	return false
}

// ReadBitnamiSecurity turns the variables for users and certificates of
// Bitnami's image into Kafka's keys, where those are not set already.
func (c *Container) ReadBitnamiSecurity() {
	if !c.isBitnami() {
		return
	}
	protocols := strings.ToUpper(c.given("listener.security.protocol.map") + c.given("listeners"))
	if strings.Contains(protocols, "SASL_") {
		c.readBitnamiUsers()
	}
	if strings.Contains(protocols, "SSL") {
		c.readBitnamiCertificates()
	}
}

func (c *Container) readBitnamiUsers() {
	list := func(variable string) []string {
		return strings.FieldsFunc(c.Env[variable], func(r rune) bool { return strings.ContainsRune(",; ", r) })
	}
	users, passwords := list("KAFKA_CLIENT_USERS"), list("KAFKA_CLIENT_PASSWORDS")
	if len(users) == 0 && len(passwords) == 1 {
		users = []string{"user"}
	}
	if len(users) != len(passwords) {
		c.Settings.Fail(usersOrigin, "names %d users, but KAFKA_CLIENT_PASSWORDS has %d passwords", len(users), len(passwords))
		return
	}
	var clients []login
	for i, user := range users {
		clients = append(clients, login{user, passwords[i]})
	}
	broker := login{cmp.Or(c.Env["KAFKA_INTER_BROKER_USER"], "user"), c.Env["KAFKA_INTER_BROKER_PASSWORD"]}
	controller := login{cmp.Or(c.Env["KAFKA_CONTROLLER_USER"], "controller_user"), c.Env["KAFKA_CONTROLLER_PASSWORD"]}

	c.Settings.SetDefault("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", usersOrigin)
	if scram := jaasUsers("", append(clients, broker)); scram != "" {
		c.Settings.SetDefault("klamm.scram.users", scram, usersOrigin)
	}
	controllers := setting.Items(strings.ToLower(c.given("controller.listener.names")))
	for _, listener := range controllers {
		c.setLogins(listener, controller, nil)
	}
	interBroker := strings.ToLower(strings.TrimSpace(cmp.Or(c.given("inter.broker.listener.name"), c.given("security.inter.broker.protocol"))))
	for _, item := range setting.Items(strings.ToLower(c.given("listeners"))) {
		if listener, _, _ := strings.Cut(item, "://"); listener == interBroker {
			c.setLogins(listener, broker, clients)
		} else if !slices.Contains(controllers, listener) {
			c.setLogins(listener, login{}, clients)
		}
	}
}

const usersOrigin = "$KAFKA_CLIENT_USERS"

// login is a user. One with no password is not set.
type login struct{ user, password string }

// setLogins gives a listener its PLAIN users, and the user with which this
// node logs in to the same listener of others.
func (c *Container) setLogins(listener string, node login, clients []login) {
	set := func(mechanism, module, options string) {
		if options != "" {
			c.Settings.SetDefault(listenerPrefix+listener+"."+mechanism+".sasl.jaas.config", "org.apache.kafka.common.security."+module+" required"+options+";", usersOrigin)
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
