package reference

import (
	"fmt"
	"maps"
	"strconv"
)

// Setup is a way to run brokers. Its scripts are in the directory of its name.
type Setup struct {
	Name    string
	Brokers int
	// SASL asks for a client listener called SASL_PLAINTEXT, of that protocol.
	SASL bool
	// DynamicQuorum asks for a Kafka whose voters can be changed, as Klamm's always can.
	DynamicQuorum bool

	settings map[string]string
	users    []string
}

// The setups.
var (
	// Single is one broker, open to all.
	Single = &Setup{Name: "single", Brokers: 1}
	// Trio is three brokers, open to all.
	Trio = &Setup{Name: "cluster", Brokers: 3, settings: map[string]string{
		"auto.leader.rebalance.enable": "false",
		"default.replication.factor":   "1",
	}}
	// Quorum is Single with a dynamic quorum, and with a short window for controller_mutation_rate.
	Quorum = &Setup{Name: "quorum", Brokers: 1, DynamicQuorum: true, settings: map[string]string{"controller.quota.window.num": "1"}}
	// Secure is one broker with SASL and ACLs. Only admin has rights from the
	// start, and nobody is never given any. Nodes talk among themselves without
	// logging in.
	Secure = &Setup{Name: "secure", Brokers: 1, SASL: true, users: []string{defaultActor, "alice", "bob", "nobody"}, settings: map[string]string{
		"authorizer.class.name":       "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                 "User:admin;User:ANONYMOUS",
		"delegation.token.secret.key": "token-secret",
		"sasl.enabled.mechanisms":     "PLAIN,SCRAM-SHA-256",
		"listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",

		"group.streams.topology.description.plugin.class": "org.apache.kafka.server.streams.InMemoryTopologyDescriptionPlugin",
	}}

	// Random is Single for the scripts of [Generate], which are too long for the
	// usual sessions and locks, and must not see an empty group expire.
	Random = &Setup{Name: "random", Brokers: 1, settings: map[string]string{
		"group.consumer.session.timeout.ms": "600000", "group.consumer.max.session.timeout.ms": "600000",
		"group.share.session.timeout.ms": "600000", "group.share.max.session.timeout.ms": "600000",
		"offsets.retention.check.interval.ms": "86400000",
		"group.streams.session.timeout.ms":    "600000", "group.streams.max.session.timeout.ms": "600000",
		"group.share.record.lock.duration.ms": "600000", "group.share.max.record.lock.duration.ms": "600000",
	}}

	// Setups are those that have recorded scripts.
	Setups = []*Setup{Single, Trio, Quorum, Secure}
)

// Settings returns the broker settings that Kafka and Klamm both run with.
func (s *Setup) Settings() map[string]string {
	replicas := strconv.Itoa(s.Brokers)
	settings := map[string]string{
		"offsets.topic.replication.factor":                 replicas,
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.min.isr":                    "1",
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.min.isr":            "1",
		"group.initial.rebalance.delay.ms":                 "0",
		"min.insync.replicas":                              "1",

		// Kafka otherwise computes assignments at moments of its own choosing.
		"group.consumer.assignment.interval.ms":    "0",
		"group.consumer.assignor.offload.enable":   "false",
		"group.share.assignment.interval.ms":       "0",
		"group.share.assignor.offload.enable":      "false",
		"group.streams.assignment.interval.ms":     "0",
		"group.streams.initial.rebalance.delay.ms": "0",

		// A slow machine must not fence a broker or time out a write.
		"broker.session.timeout.ms": "60000",
		"offsets.commit.timeout.ms": "60000",
	}
	maps.Copy(settings, s.settings)
	if s.SASL {
		jaas := "org.apache.kafka.common.security.plain.PlainLoginModule required"
		for _, user := range s.users {
			jaas += fmt.Sprintf(" user_%s=%q", user, password(user))
		}
		settings["listener.name.sasl_plaintext.plain.sasl.jaas.config"] = jaas + ";"
	}
	return settings
}

func password(user string) string { return user + "-secret" }
