package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

const asAdmin = " -u admin --password admin-secret --sasl SCRAM-SHA-256"

func newSecuredShell(t *testing.T) shell {
	return newShell(t, brokertest.Topic("orders", 1), brokertest.Topic("other", 1), brokertest.Settings(map[string]string{
		"listeners": "SASL_PLAINTEXT://127.0.0.1:0", "sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512",
		"klamm.scram.users": `admin="admin-secret"`, "super.users": "User:admin", "group.initial.rebalance.delay.ms": "0",
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	}))
}

func withACLs() brokertest.Option {
	return brokertest.Settings(map[string]string{"super.users": "User:ANONYMOUS", "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"})
}

// tableRows returns a table without its heading and its padding.
func tableRows(table string) (rows []string) {
	for line := range strings.Lines(table) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	return rows[1:]
}

func TestUserLogsInWithTheLatestPasswordOnly(t *testing.T) {
	t.Parallel()
	s := newSecuredShell(t)
	require.Equal(t, "user alice: created\n", s.pipe("first\n", "users create alice"+asAdmin))
	s.fails("other\n", "users create alice"+asAdmin, "exists already")
	require.Equal(t, "user alice: exists\n", s.pipe("other\n", "users create alice --if-not-exists"+asAdmin))
	s.run("topics -u alice --password first --sasl SCRAM-SHA-512")

	file := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(file, []byte("\ufeffsecond\r\n"), 0o600))
	s.run("users passwd alice --iterations 5000 --password-file " + file + asAdmin)
	for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
		s.run("topics -u alice --password second --sasl " + mechanism)
		s.fails("", "topics -u alice --password first --sasl "+mechanism, "SASL_AUTHENTICATION_FAILED")
	}
	require.Contains(t, tableRows(s.run("users"+asAdmin)), "alice SCRAM-SHA-256,SCRAM-SHA-512 5000")

	s.fails("", "users delete nobody alice"+asAdmin, "user nobody: does not exist")
	require.Len(t, s.rows("users"+asAdmin), 1)
	s.fails("x", "users passwd alice"+asAdmin, "does not exist")
}

func TestDoubtfulPasswordIsRefusedAndNotRepeated(t *testing.T) {
	t.Parallel()
	s := shell{t, "127.0.0.1:0"}
	for input, want := range map[string]string{"\n": "is empty", "hunter2\nhunter3\n": "several lines", "hunter2 \r\n": "white space", "hunter\xe9": "not UTF-8"} {
		_, err := s.try(input, "users create alice")
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "hunter")
	}
	s.fails("", "users create alice --password hunter2", "your own login")
}

func TestRolesLetAClientProduceAndConsume(t *testing.T) {
	t.Parallel()
	s := newSecuredShell(t)
	const asAlice = " -u alice --password secret --sasl SCRAM-SHA-256"
	s.pipe("secret", "users create alice"+asAdmin)
	s.fails("x\n", "produce orders"+asAlice, "AUTHORIZATION_FAILED")
	s.run("acls allow alice --producer --consumer -t ord* -g billing" + asAdmin)
	s.pipe("x\n", "produce orders"+asAlice)
	require.Equal(t, "x\n", s.run("consume orders -e -g billing"+asAlice))
	s.fails("x\n", "produce other"+asAlice, "AUTHORIZATION_FAILED")
	s.fails("", "acls allow alice -o all -t other"+asAlice, "CLUSTER_AUTHORIZATION_FAILED")
	s.run("acls deny alice -o write -t orders" + asAdmin)
	s.fails("x\n", "produce orders"+asAlice, "AUTHORIZATION_FAILED")
}

func TestACLsAreListedByWhatTheyBearOnAndRemovedExactly(t *testing.T) {
	t.Parallel()
	s := newShell(t, withACLs())
	require.Empty(t, s.rows("acls"))
	s.run("acls allow alice bob -o read -t orders,ord*,other")
	s.run("acls allow * -o describe-configs -t *")
	s.run("acls deny alice -o write -t orders --host 192.0.2.7")
	require.ElementsMatch(t, []string{
		"User:* ALLOW DESCRIBE_CONFIGS TOPIC * LITERAL *", "User:alice ALLOW READ TOPIC ord PREFIXED *",
		"User:alice ALLOW READ TOPIC orders LITERAL *", "User:alice DENY WRITE TOPIC orders LITERAL 192.0.2.7",
	}, tableRows(s.run("acls list alice -t orders")))

	s.fails("y\n", "acls remove alice", "--yes", "(4)")
	s.fails("", "acls remove -t orders", "--yes", "(3)")
	s.fails("", "acls remove alice -t ord", "no ACL matches")
	require.Len(t, s.rows("acls remove --dry-run"), 8)
	require.Equal(t, []map[string]any{{
		"resourceType": "TOPIC", "resourceName": "orders", "patternType": "LITERAL", "principal": "User:alice", "host": "*", "operation": "READ", "permission": "ALLOW",
	}}, s.rows("acls remove alice --consumer -t orders"))
	require.Len(t, s.rows("acls remove alice --deny --yes"), 1)
	require.Len(t, s.rows("acls remove bob --yes"), 3)

	for line, want := range map[string]string{
		"allow alice -t a":                       "say what to allow",
		"allow alice -o read":                    "name a resource",
		"allow alice -o write -g g":              "no operation on a GROUP",
		"allow alice --producer -t a -g g":       "no right on a GROUP",
		"allow alice -o reed -t a":               "not an operation",
		"allow user:alice -o read -t a":          "not a principal",
		"deny alice -o read -t *-secret":         "only at the end",
		"deny alice -o read -t a --host example": "not an IP address",
		"allow alice -o read -t a --host=":       "not an IP address",
		"deny app-* -o read -t a":                "cannot be a pattern",
		"deny alice -o read -g a,b":              "repeat the flag",
		"deny alice,bob -o read -t a":            "with spaces",
		"remove alice --topic= --yes":            "is empty",
	} {
		s.fails("", "acls "+line, want)
	}
	require.Len(t, s.rows("acls"), 3)
}

func TestTwoPhaseCommitIsAnOperation(t *testing.T) {
	t.Parallel()
	s := newShell(t, withACLs())
	require.Equal(t, []string{"User:alice ALLOW TWO_PHASE_COMMIT TRANSACTIONAL_ID x LITERAL *"}, tableRows(s.run("acls allow alice -o two-phase-commit --transactional-id x")))
	require.Equal(t, "TWO_PHASE_COMMIT", s.rows("acls remove alice -o TwoPhaseCommit --transactional-id x")[0]["operation"])
}

func TestQuotasOverTheirLife(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.run("quotas set user=alice --produce 10MB --consume 1.5KiB/s")
	s.run("quotas set default-client user=alice --request-time 50%")
	s.run("quotas set default-ip --connections 1000")
	require.ElementsMatch(t, []string{
		"user=alice consumer_byte_rate 1536 1.5kB/s", "user=alice producer_byte_rate 10000000 10MB/s", "user=alice,default-client request_percentage 50 -",
	}, tableRows(s.run("quotas list user=alice")))
	require.Equal(t, []string{"user=alice producer_byte_rate 10000000 10MB/s"}, tableRows(s.run("quotas remove user=alice --produce")))
	require.Len(t, tableRows(s.run("quotas remove user=alice")), 1)
	require.Equal(t, []map[string]any{{"entity": map[string]any{"ip": nil}, "quotas": map[string]any{"connection_creation_rate": 1000.0}}}, s.rows("quotas remove default-ip"))
	for line, want := range map[string]string{
		"remove user=alice": "no such quota", "set alice --produce 1MB": "user=NAME", "set user=* --produce 1MB": "default-user", "set user=a": "give a quota",
		"set user=a --produce 1,5MB": "not a size", "set user=a --mutations NaN": "not a number", "set user=a --connections 5": "INVALID_REQUEST",
	} {
		s.fails("", "quotas "+line, want)
	}
	require.Len(t, s.rows("quotas"), 1)
}
