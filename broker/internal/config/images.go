package config

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/klamm/klamm/internal/textfile"
)

// secretsDir is where the Apache and Confluent images look for stores and passwords.
const secretsDir = "/etc/kafka/secrets"

// readImageVariables handles the variables that the images' start-up scripts
// read, rather than the broker.
func (l *loader) readImageVariables(env environment) {
	for _, variable := range []string{"CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID"} {
		if given := l.values["cluster.id"]; env[variable] != "" && (given.raw == "" || sourceOf(given.origin) != "$") {
			l.set("cluster.id", env[variable], "$"+variable)
		}
	}
	for _, variable := range []string{"HOSTNAME_COMMAND", "PORT_COMMAND", "BROKER_ID_COMMAND", "RACK_COMMAND", "CUSTOM_INIT_SCRIPT"} {
		if env[variable] != "" {
			l.warn("$"+variable, "Klamm runs no commands, and ignores this variable")
		}
	}
	if list := env["KAFKA_CREATE_TOPICS"]; trim(list) != "" {
		l.readCreateTopics(list, env["KAFKA_CREATE_TOPICS_SEPARATOR"])
	}
	if controllers := env["KAFKA_INITIAL_CONTROLLERS"]; controllers != "" {
		l.readInitialControllers(controllers)
	}
	l.readSecrets(env)
}

func (l *loader) readSecrets(env environment) {
	inSecrets := func(name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(secretsDir, name)
	}
	for _, store := range []string{"keystore", "truststore"} {
		if variable := "KAFKA_SSL_" + strings.ToUpper(store) + "_FILENAME"; env[variable] != "" {
			l.set("ssl."+store+".location", inSecrets(env[variable]), "$"+variable)
		}
	}
	for _, secret := range []string{"key", "keystore", "truststore"} {
		if variable := "KAFKA_SSL_" + strings.ToUpper(secret) + "_CREDENTIALS"; env[variable] != "" {
			l.set("ssl."+secret+".password", l.readSecretFile(variable, inSecrets(env[variable])), "$"+variable)
		}
	}
}

func (l *loader) readSecretFile(variable, path string) string {
	text, err := textfile.Read(l.root + path)
	if err != nil {
		l.fail("$"+variable, "cannot read the file that it names: %v", err)
	} else if !textfile.Valid(text) {
		l.fail("$"+variable, "%s is not valid UTF-8; save it as UTF-8", path)
	}
	return strings.TrimRight(text, "\n")
}

// readCreateTopics puts spaces between the topics, since both the usual
// separator and the one inside a cleanup policy are commas.
func (l *loader) readCreateTopics(list, separator string) {
	// The image's documentation has the separator written in the shell's own quoting.
	if separator == `$'\n'` {
		separator = "\n"
	}
	var topics []string
	for item := range strings.SplitSeq(list, cmp.Or(separator, ",")) {
		item = trim(item)
		if last := len(topics) - 1; last >= 0 && strings.Count(topics[last], ":") == 3 && (item == "compact" || item == "delete") {
			topics[last] += "," + item
		} else if item != "" {
			topics = append(topics, item)
		}
	}
	l.set("klamm.topics", strings.Join(topics, " "), "$KAFKA_CREATE_TOPICS")
}

// readInitialControllers drops the directory id from each ID@HOST:PORT:DIRECTORY.
func (l *loader) readInitialControllers(controllers string) {
	voters := split(controllers)
	for i, voter := range voters {
		if colon := strings.LastIndexByte(voter, ':'); colon >= 0 && !isDigits(voter[colon+1:]) {
			voters[i] = voter[:colon]
		}
	}
	l.setDefault("controller.quorum.voters", strings.Join(voters, ","), "$KAFKA_INITIAL_CONTROLLERS")
}

// setDefault sets a key that nobody else has.
func (l *loader) setDefault(name, raw, origin string) {
	if _, set := l.values[name]; !set {
		l.values[name] = value{raw: raw, origin: origin}
	}
}

const imageOrigin = "image"

func (l *loader) inImage() bool { return strings.EqualFold(trim(l.values["klamm.image"].raw), "true") }

// applyImageDefaults opens the broker to other containers, and finds its data a place.
func (l *loader) applyImageDefaults() {
	if l.inImage() {
		l.setDefault("listeners", "PLAINTEXT://:9092", imageOrigin)
		l.placeData()
	}
}
