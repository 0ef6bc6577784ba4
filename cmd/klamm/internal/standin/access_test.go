package standin_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestACLsOverTheirLife(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Setting("super.users", "User:ANONYMOUS"), brokertest.Setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"))
	s.run("kafka-acls --add --allow-principal User:a --consumer --topic t --group g --resource-pattern-type prefixed")
	const listed = "Current ACLs for resource `ResourcePattern(resourceType=GROUP, name=g, patternType=PREFIXED)`:\n\t(principal=User:a, host=*, operation=READ, permissionType=ALLOW)\n\n"
	require.Equal(t, listed, s.run("kafka-acls --list --group g1 --resource-pattern-type match"))
	require.Empty(t, s.run("kafka-acls --list --group g"))

	s.fails("kafka-acls --remove --topic t --operation Read --force", "need a principal")
	s.fails("kafka-acls --add --allow-principal User:a --deny-host 192.0.2.7 --topic t", "--deny-host needs")
	s.fails("kafka-acls --list --bootstrap-controller localhost:0", "--bootstrap-controller")
	const remove = "kafka-acls --remove --topic t --resource-pattern-type any"
	_, err := s.try(t.Context(), "", remove)
	require.ErrorContains(t, err, "--force")
	s.pipe("n\n", remove)
	require.Contains(t, s.run("kafka-acls --list"), "TOPIC")
	s.pipe("y\r\n", remove)
	require.Equal(t, listed, s.run("kafka-acls --list"))
}

func TestConfigsOfEachKind(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 1))
	require.Equal(t, "Completed updating config for topic t.\n", s.run("kafka-configs --alter --topic t --add-config cleanup.policy=[compact,delete],retention.ms=5000000"))
	s.run("kafka-configs --alter --entity-type topics --entity-name t --delete-config retention.ms")
	require.Regexp(t, "^Dynamic configs for topic t are:\n  cleanup.policy=compact,delete sensitive=false synonyms=\\{DYNAMIC_TOPIC_CONFIG:.*\\}\n$", s.run("kafka-configs --describe --topic t"))

	s.run("kafka-configs --alter --entity-type clients --entity-type users --entity-default --entity-name a --add-config producer_byte_rate=10485760")
	require.Equal(t, "Quota configs for user-principal 'a', the default client-id are producer_byte_rate=1.048576E7\n", s.run("kafka-configs --describe --user a --client-defaults"))
	s.run("kafka-configs --alter --user a --add-config SCRAM-SHA-256=[iterations=8192,password=x],SCRAM-SHA-512=[password=x]")
	require.Equal(t, "SCRAM credential configs for user-principal 'a' are SCRAM-SHA-256=iterations=8192, SCRAM-SHA-512=iterations=4096\n", s.run("kafka-configs --describe --entity-type users"))

	for flags, want := range map[string]string{
		"--alter --entity-type topics --add-config a=1":                "needs --entity-name",
		"--alter --entity-type brokers --entity-name= --add-config a=": "is empty",
		"--alter --topic t --add-config cleanup.policy=compact,delete": "item 2",
		"--alter --client c --add-config SCRAM-SHA-256=[password=x]":   "only a named user",
		"--alter --user a --delete-config producer_byte_rate":          "is not set",
		"--describe --topic t --add-config a=1":                        "does not go with",
	} {
		s.fails("kafka-configs "+flags, want)
	}
	_, err := s.try(t.Context(), "", "kafka-configs --alter --user a --add-config SCRAM-SHA-256=[pasword=hunter2]")
	require.ErrorContains(t, err, "password=TEXT")
	require.NotContains(t, err.Error(), "hunter2")
}
