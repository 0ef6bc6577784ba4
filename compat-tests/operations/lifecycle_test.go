package operations

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

// site is four nodes, not yet started, that have no plaintext listener. They know each
// other by certificate, and clients log in with SCRAM. The first three found the cluster.
type site struct {
	*rig.Cluster
	authority *keytest.Party
	dir       string
}

func newSite(t *testing.T) site {
	s := site{authority: keytest.Issue(nil, "authority"), dir: t.TempDir()}
	node, founder := keytest.Issue(s.authority, "node"), keytest.Issue(s.authority, "founder")
	for name, content := range map[string]string{
		"ca.pem": s.authority.CertificatePEM(), "node.pem": node.KeyPEM() + node.CertificatePEM(),
		"founder.pem": founder.CertificatePEM(), "founder.key": founder.KeyPEM(),
	} {
		require.NoError(t, os.WriteFile(s.path(name), []byte(content), 0o600))
	}
	s.Cluster = rig.NewKlamm(t, rig.Options{Nodes: 4, Listeners: map[string]string{"CLIENT": "SASL_SSL", "INTERNAL": "SSL", "HTTP": ""}})
	for _, n := range s.Nodes {
		delete(n.Settings, "controller.quorum.voters")
		maps.Copy(n.Settings, map[string]string{
			"controller.quorum.bootstrap.servers": strings.Join(s.ListenerAddrs("CONTROLLER")[:3], ","),
			"listeners":                           fmt.Sprintf("CLIENT://%s,INTERNAL://%s,CONTROLLER://%s", n.Listeners["CLIENT"], n.Listeners["INTERNAL"], n.Listeners["CONTROLLER"]),
			"listener.security.protocol.map":      "CLIENT:SASL_SSL,INTERNAL:SSL,CONTROLLER:SSL",
			"inter.broker.listener.name":          "INTERNAL",
			"sasl.enabled.mechanisms":             "SCRAM-SHA-512",
			"ssl.keystore.type":                   "PEM",
			"ssl.keystore.location":               s.path("node.pem"),
			"ssl.truststore.type":                 "PEM",
			"ssl.truststore.location":             s.path("ca.pem"),
			"ssl.client.auth":                     "required",
			"authorizer.class.name":               "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                         "User:CN=node;User:CN=founder",
			"klamm.http.listener":                 "CLIENT",
		})
		n.Command = func(properties string) *exec.Cmd {
			return exec.Command(rig.Binary(t), "serve", properties, "--http", n.Listeners["HTTP"])
		}
	}
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

// as logs in with a password that is the user's name and "-secret".
func (s site) as(t *testing.T, user string) operator {
	// The first node is left out, since it will leave.
	return operator{t, strings.Join(s.ListenerAddrs("CLIENT")[1:3], ","), []string{"--tls-ca", s.path("ca.pem"), "--sasl", "SCRAM-SHA-512", "-u", user, "--password", user + "-secret"}}
}

// overHTTP leaves out the flag that only Kafka's protocol has.
func overHTTP(o operator) operator {
	o.login = slices.Delete(slices.Clone(o.login), 2, 4)
	return o
}

func (s site) clientOf(user string) []kgo.Opt {
	trusted := x509.NewCertPool()
	trusted.AddCert(s.authority.Certificate)
	return []kgo.Opt{kgo.DialTLSConfig(&tls.Config{RootCAs: trusted}), kgo.SASL(scram.Auth{User: user, Pass: user + "-secret"}.AsSha512Mechanism())}
}

// awaitEvents waits until klamm events lists events since a time. Each is given as its kind, resource and principal, or the first of these.
func (s site) awaitEvents(o operator, since time.Time, wanted ...string) {
	o.t.Helper()
	o.await(func(t *assert.CollectT) {
		out, err := overHTTP(o).try("", "events --json --http "+s.Nodes[1].Listeners["HTTP"])
		require.NoError(t, err)
		var found strings.Builder
		for line := range strings.Lines(out) {
			var event struct {
				Time                      time.Time
				Kind, Resource, Principal string
			}
			if require.NoError(t, json.Unmarshal([]byte(line), &event)); !event.Time.Before(since.Truncate(time.Millisecond)) {
				fmt.Fprintf(&found, "\n%s %s %s ", event.Kind, event.Resource, event.Principal)
			}
		}
		for _, event := range wanted {
			require.Contains(t, found.String(), "\n"+event+" ")
		}
	})
}

func (s site) diagnosis(o operator) string {
	// The exit status says whether there are findings.
	out, err := overHTTP(o).try("", "doctor --json --http "+s.Nodes[1].Listeners["HTTP"])
	require.Contains(o.t, out, `"findings"`, err)
	return out
}

func TestAClusterIsSecuredGrownBalancedShrunkAndRestartedUnderLoad(t *testing.T) {
	s, began := newSite(t), time.Now()
	for _, node := range s.Nodes[:3] {
		node.Launch()
	}
	founder := operator{t, s.Nodes[0].Listeners["INTERNAL"], []string{"--tls-ca", s.path("ca.pem"), "--tls-cert", s.path("founder.pem"), "--tls-key", s.path("founder.key")}}
	founder.awaitWhole(3, 1, 2, 3)
	for _, user := range []string{"admin", "writer", "reader"} {
		founder.pipe(user+"-secret\n", "users create "+user)
	}
	// These are the rights that the docs ask for, and the one to create the topic.
	founder.run("acls allow admin --cluster -o describe,alter,describe-configs,alter-configs")
	founder.run("acls allow admin -t * -o describe,describe-configs,alter-configs,create")
	admin := s.as(t, "admin")
	admin.awaitWhole(3, 1, 2, 3)
	admin.run("acls allow writer --producer -t " + topic)
	admin.run("acls allow reader --consumer -g readers -t " + topic)
	admin.run(fmt.Sprintf("topics create %s -p %d -r 3", topic, partitions))
	s.as(t, "reader").awaitOutput("topics", topic)
	_, err := s.as(t, "reader").try("forged\n", "produce "+topic)
	require.ErrorContains(t, err, "AUTHORIZATION_FAILED")
	steps := []string{"user.created user:writer User:CN=founder", "acl.created topic:ledger User:admin", "topic.created topic:ledger User:admin", "access.denied topic:ledger User:reader"}
	s.awaitEvents(admin, began, steps...)
	load := startLoad(t, s.ListenerAddrs("CLIENT")[:3], s.clientOf("writer")...)
	// found checks a step's events, and keeps them for the check at the end.
	found := func(since time.Time, events ...string) {
		t.Helper()
		s.awaitEvents(admin, since, events...)
		steps = append(steps, events...)
		load.awaitWrites()
	}

	since := time.Now()
	s.Nodes[3].Launch()
	admin.awaitWhole(4, 1, 2, 3, 4)
	found(since, "broker.joined broker:4", "voter.added controller:4")
	require.Contains(t, s.diagnosis(admin), "unbalanced")

	since = time.Now()
	admin.killBalance()
	admin.step("brokers balance --execute")
	admin.requireEven(admin.awaitWhole(4, 1, 2, 3, 4))
	require.NotContains(t, s.diagnosis(admin), "unbalanced")
	found(since, "setting.changed broker:4 User:admin", "reassignment.started topic:ledger User:admin", "reassignment.completed topic:ledger")

	since = time.Now()
	admin.step("brokers decommission 1 --batch 4")
	admin.requireEven(admin.awaitWhole(3, 2, 3, 4))
	require.NoError(t, s.Nodes[0].Stop())
	found(since, "reassignment.completed topic:ledger", "voter.removed controller:1 User:admin", "broker.removed broker:1 User:admin")

	for _, node := range s.Nodes[1:] {
		since = time.Now()
		require.NoError(t, node.Stop())
		load.awaitWrites()
		node.Launch()
		admin.awaitWhole(3, 2, 3, 4)
		found(since, fmt.Sprint("broker.stopped broker:", node.ID), fmt.Sprint("broker.joined broker:", node.ID), "isr.expanded topic:ledger")
	}
	since = time.Now()
	admin.step("brokers elect")
	admin.requireEven(admin.awaitWhole(3, 2, 3, 4))
	found(since, "leader.elected topic:ledger User:admin")
	admin.step("brokers")

	load.finish(s.ListenerAddrs("CLIENT")[1:], s.clientOf("reader")...)
	// Every node has been restarted or removed since, and the record is still whole.
	s.awaitEvents(admin, began, steps...)
}
