package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

// awaitOutput repeats a command until it prints some text.
func (s shell) awaitOutput(line, text string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		out, err := s.try("", line)
		assert.NoError(t, err)
		assert.Contains(t, out, text)
	}, time.Minute, 50*time.Millisecond, line)
}

func TestMirrorIsCreatedListedPromotedAndDeleted(t *testing.T) {
	t.Parallel()
	source := newShell(t, brokertest.Topic("orders", 1), brokertest.Topic("taken", 1), brokertest.Topic("other", 1))
	s := newShell(t, brokertest.Topic("taken", 1))
	source.pipe("a\nb\n", "produce orders")
	require.Contains(t, s.notes("", "mirror"), "There is no mirror")
	require.Empty(t, s.rows("mirror"))

	notes := s.notes("", "mirror create old --topic orders|taken --topic typo --from "+source.address)
	require.Contains(t, notes, "Mirror old copies 1 topic(s) from "+source.address)
	require.Contains(t, notes, `matches "typo" yet`)
	s.awaitOutput("mirror status old", "a topic of this name exists here")
	s.awaitOutput("consume orders -e", "a\nb\n")
	require.Equal(t, "copying", s.rows("mirror")[0]["state"])
	s.fails("c\n", "produce orders", "mirror")
	s.fails("", "topics alter orders --config retention.ms=1", "source of mirror old")
	s.fails("", "mirror promote old --topic other", "no topic whose whole name matches")

	source.pipe("c\n", "produce orders")
	require.Equal(t, "orders 0 0", tableRows(s.run("mirror promote old"))[0])
	s.pipe("d\n", "produce orders")
	require.Contains(t, s.notes("", "mirror promote old"), "No topic was left")
	require.Equal(t, "promoted", s.rows("mirror")[0]["state"])
	require.Contains(t, s.notes("", "mirror delete old"), "Mirror old is deleted")
	require.Equal(t, "a\nb\nc\nd\n", s.run("consume orders -e"))
	s.fails("", "mirror status old", `no mirror is named "old"`)
}

func TestDeletedMirrorLeavesItsTopicsWritable(t *testing.T) {
	t.Parallel()
	source, s := newShell(t, brokertest.Topic("orders", 1)), newShell(t)
	source.pipe("a\n", "produce orders")
	s.run("mirror create old --from " + source.address)
	s.awaitOutput("consume orders -e", "a\n")
	require.Contains(t, s.notes("", "mirror delete old"), "Its 1 topic(s) stay")
	source.pipe("theirs\n", "produce orders")
	s.pipe("ours\n", "produce orders")
	require.Equal(t, "a\nours\n", s.run("consume orders -e"))
}

func TestMirrorSinceAPositionLeavesOlderRecords(t *testing.T) {
	t.Parallel()
	source, s := newShell(t, brokertest.Topic("orders", 1)), newShell(t)
	old := &kgo.Record{Topic: "orders", Value: []byte("old"), Timestamp: time.Now().Add(-2 * time.Hour)}
	require.NoError(t, source.client().ProduceSync(t.Context(), old).FirstErr())
	source.pipe("new\n", "produce orders")
	s.run("mirror create old --since 1h --from " + source.address)
	s.run("mirror promote old")
	require.Equal(t, "new\n", s.run("consume orders -e"))
}

func TestMirrorThatCannotWorkIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	source, stranger, s := newShell(t), newShell(t), newShell(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	from := " --from " + source.address
	for line, reason := range map[string]string{
		"m":                                    "--from HOST:PORT",
		"m --from " + s.address:                "this very cluster",
		"m --from " + listener.Addr().String(): "closed the connection",
		"m --from u:pw@host:1":                 "with no user in it",
		"a/b" + from:                           "a mirror's name",
		"m --topic orders*" + from:             "write .*",
		"m --since 42" + from:                  "is an offset",
		"m --since 2d" + from:                  "such as 48h",
		"m --since 2999-01-01" + from:          "a time that has passed",
		"m --acls" + from:                      "ACLs switched off",
	} {
		s.fails("", "mirror create "+line, reason)
	}
	require.Empty(t, s.rows("mirror"))
	s.run("mirror create m" + from)
	s.fails("", "mirror create m"+from, "already exists")
	s.fails("", "mirror update m --from "+stranger.address, "the mirror's source is")
}

// lockedText is a log that a test can read.
type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func TestMirrorRightsAndSecrets(t *testing.T) {
	t.Parallel()
	secured := brokertest.Settings(map[string]string{
		"sasl.enabled.mechanisms": "SCRAM-SHA-256", "klamm.scram.users": `admin="admin-secret" viewer="v" reader="first-secret"`, "super.users": "User:admin",
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "connection.failed.authentication.delay.ms": "0",
	})
	node, log := newIdentity(t, "node"), new(lockedText)
	source := newShell(t, secured, node.serves("SASL_SSL"), brokertest.Topic("orders", 1), brokertest.Topic("payroll", 1), brokertest.Topic("unreadable", 1))
	s := newShell(t, secured, brokertest.Setting("listeners", "SASL_PLAINTEXT://127.0.0.1:0"), brokertest.Log(log, "trace"))
	there, asViewer := asAdmin+" --tls-ca "+node.certificateFile, " -u viewer --password v --sasl SCRAM-SHA-256"
	source.run("acls allow reader -o read,describe-configs -t orders,payroll" + there)
	source.run("acls allow reader -o describe -t unreadable --cluster" + there)
	source.run("acls allow viewer -o read -t orders" + there)
	source.pipe("a\n", "produce orders"+there)
	login := func(password string) string {
		file := filepath.Join(t.TempDir(), "source.properties")
		require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "bootstrap.servers=%s\nsecurity.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location=%s\n"+
			"sasl.mechanism=SCRAM-SHA-256\nsasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=\"reader\" password=%q;\n",
			source.address, filepath.ToSlash(node.certificateFile), password), 0o600))
		return " --from-config " + file
	}

	s.fails("", "mirror create m --from "+source.address+asAdmin, "TLS")
	s.fails("", "mirror create m"+login("wrong-secret")+asAdmin, "refuses the login")
	s.fails("", "mirror"+asViewer, "may not DESCRIBE")
	s.run("acls allow viewer -o describe --cluster" + asAdmin)
	shown := s.run("mirror create m --acls" + login("first-secret") + asAdmin)
	require.Contains(t, shown, "lacks DescribeConfigs")
	for _, line := range []string{"create n" + login("first-secret"), "update m" + login("first-secret"), "promote m", "delete m"} {
		s.fails("", "mirror "+line+asViewer, "may not ALTER")
	}
	s.awaitOutput("consume orders -e"+asViewer, "a\n")
	s.awaitOutput("mirror status m"+asAdmin, "unreadable")
	seen := s.run("mirror status m --json" + asViewer)
	require.Contains(t, seen, "orders")
	require.NotRegexp(t, "payroll|unreadable", seen)
	s.fails("", "mirror promote m"+asAdmin, "topic unreadable is not copied")

	source.pipe("second-secret\n", "users passwd reader"+there)
	s.fails("", "mirror update m --from "+source.address+asAdmin, "give them again")
	s.run("mirror update m" + login("second-secret") + asAdmin)
	source.pipe("b\n", "produce orders"+there)
	s.awaitOutput("consume orders -e"+asViewer, "a\nb\n")
	source.run("acls remove viewer -t orders" + there)
	require.Eventually(t, func() bool { return !strings.Contains(s.run("mirror status m"+asViewer), "orders") }, time.Minute, 50*time.Millisecond)

	shown += s.run("mirror status m --json"+asAdmin) + s.run("mirror delete m"+asAdmin)
	log.Lock()
	defer log.Unlock()
	for _, kind := range []string{"mirror.created", "mirror.changed", "mirror.promoted", "mirror.deleted"} {
		require.Regexp(t, kind+".*User:admin|User:admin.*"+kind, log.text.String())
	}
	require.NotRegexp(t, "(first|second|wrong)-secret", shown+log.text.String())
}
