package container

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// secretsDir is where the Apache and Confluent images look for stores and passwords.
const secretsDir = "/etc/kafka/secrets"

// ReadScriptVariables handles the variables that the images' start-up scripts
// read, rather than the broker.
func (c *Container) ReadScriptVariables() {
	for _, variable := range []string{"CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID"} {
		if id, origin := c.Settings.Given("cluster.id"); c.Env[variable] != "" && (id == "" || !strings.HasPrefix(origin, "$")) {
			c.Settings.Set("cluster.id", c.Env[variable], "$"+variable)
		}
	}
	for _, variable := range []string{"HOSTNAME_COMMAND", "PORT_COMMAND", "BROKER_ID_COMMAND", "RACK_COMMAND", "CUSTOM_INIT_SCRIPT"} {
		if c.Env[variable] != "" {
			c.Settings.Warn("$"+variable, "Klamm runs no commands, and ignores this variable")
		}
	}
	if list := c.Env["KAFKA_CREATE_TOPICS"]; strings.TrimSpace(list) != "" {
		c.readCreateTopics(list, c.Env["KAFKA_CREATE_TOPICS_SEPARATOR"])
	}
	if controllers := c.Env["KAFKA_INITIAL_CONTROLLERS"]; controllers != "" {
		c.readInitialControllers(controllers)
	}
	c.readSecrets()
}

func (c *Container) readSecrets() {
	inSecrets := func(name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(secretsDir, name)
	}
	for _, store := range []string{"keystore", "truststore"} {
		if variable := "KAFKA_SSL_" + strings.ToUpper(store) + "_FILENAME"; c.Env[variable] != "" {
			c.Settings.Set("ssl."+store+".location", inSecrets(c.Env[variable]), "$"+variable)
		}
	}
	for _, secret := range []string{"key", "keystore", "truststore"} {
		if variable := "KAFKA_SSL_" + strings.ToUpper(secret) + "_CREDENTIALS"; c.Env[variable] != "" {
			c.Settings.Set("ssl."+secret+".password", c.readSecretFile(variable, inSecrets(c.Env[variable])), "$"+variable)
		}
	}
}

// readCreateTopics puts spaces between the topics, since both the usual
// separator and the one inside a cleanup policy are commas.
func (c *Container) readCreateTopics(list, separator string) {
	// The image's documentation has the separator written in the shell's own quoting.
	if separator == `$'\n'` {
		separator = "\n"
	}
	var topics []string
	for item := range strings.SplitSeq(list, cmp.Or(separator, ",")) {
		item = strings.TrimSpace(item)
		if last := len(topics) - 1; last >= 0 && strings.Count(topics[last], ":") == 3 && (item == "compact" || item == "delete") {
			topics[last] += "," + item
		} else if item != "" {
			topics = append(topics, item)
		}
	}
	c.Settings.Set("klamm.topics", strings.Join(topics, " "), "$KAFKA_CREATE_TOPICS")
}

// readInitialControllers drops the directory id from each ID@HOST:PORT:DIRECTORY.
func (c *Container) readInitialControllers(controllers string) {
	voters := setting.Items(controllers)
	for i, voter := range voters {
		if colon := strings.LastIndexByte(voter, ':'); colon >= 0 && !isPort(voter[colon+1:]) {
			voters[i] = voter[:colon]
		}
	}
	c.Settings.SetDefault("controller.quorum.voters", strings.Join(voters, ","), "$KAFKA_INITIAL_CONTROLLERS")
}

func isPort(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
