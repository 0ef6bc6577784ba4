package franzgo

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var tests = flag.String("tests", ".", "run only those of franz-go's tests that match this pattern")

// skipOnKafka is the one reason for which a test skips on Kafka 4.4, which
// advertises Produce from v0 as Klamm does.
const skipOnKafka = "broker still takes produce v2"

func TestFranzGo(t *testing.T) {
	if given := flag.Arg(0); given != "" {
		runSuite(t, "KGO_SEEDS="+given, "KGO_TEST_RF=1")
		return
	}
	for _, brokers := range []int{1, 3} {
		t.Run(fmt.Sprint("brokers=", brokers), func(t *testing.T) {
			cluster := startWithSASL(t, brokers)
			secured := strings.Join(cluster.ListenerAddrs("SECURED"), ",")
			skipped := runSuite(t,
				"KGO_SEEDS="+cluster.Bootstrap(), fmt.Sprint("KGO_TEST_RF=", brokers),
				"KGO_TEST_SCRAM=admin:admin-secret", "KGO_TEST_SCRAM_SEEDS="+secured, "KGO_TEST_OAUTH_SEEDS="+secured)
			for test, output := range skipped {
				assert.Contains(t, output, skipOnKafka, "%s skipped, and runs on Kafka", test)
			}
		})
	}
}

func startWithSASL(t *testing.T, brokers int) *rig.Cluster {
	cluster := rig.StartKlamm(t, rig.Options{
		Nodes:     brokers,
		Listeners: map[string]string{"SECURED": "SASL_PLAINTEXT"},
		Settings: map[string]string{
			// The share tests release and abandon a record often enough to reach
			// the default limit, so franz-go's own CI raises it on Kafka too.
			"group.share.delivery.count.limit": "10",

			"sasl.enabled.mechanisms":                              "SCRAM-SHA-256,OAUTHBEARER",
			"listener.name.secured.scram-sha-256.sasl.jaas.config": "org.apache.kafka.common.security.scram.ScramLoginModule required;",
			"listener.name.secured.oauthbearer.sasl.jaas.config":   `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="admin";`,
		},
	})
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
	require.NoError(t, err)
	defer client.Close()
	altered, err := kadm.NewClient(client).AlterUserSCRAMs(t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: "admin", Password: "admin-secret", Mechanism: kadm.ScramSha256, Iterations: 4096}})
	require.NoError(t, err)
	require.NoError(t, altered.Error())
	return cluster
}

// runSuite fails t for each test that fails, and returns the output of those that skipped.
func runSuite(t *testing.T, variables ...string) (skipped map[string]string) {
	if testing.Short() {
		variables = append(variables, "KGO_TEST_RECORDS=20000")
	}
	suite := exec.Command("go", "test", "-json", "-count=1", "-vet=off", "-timeout=30m", "-run", *tests, "github.com/twmb/franz-go/pkg/kgo")
	suite.Env = append(variables, os.Environ()...)
	stdout, err := suite.StdoutPipe()
	require.NoError(t, err)
	suite.Stderr = os.Stderr
	require.NoError(t, suite.Start())

	passed, output, skipped := 0, map[string]string{}, map[string]string{}
	for events := json.NewDecoder(bufio.NewReader(stdout)); events.More(); {
		var event struct{ Action, Test, Output string }
		require.NoError(t, events.Decode(&event))
		switch event.Action {
		case "output", "build-output":
			output[event.Test] += event.Output
			continue
		case "pass":
			if event.Test != "" && !strings.Contains(event.Test, "/") {
				passed++
			}
		case "skip":
			skipped[event.Test] = output[event.Test]
		case "fail":
			t.Errorf("%s failed:\n%s", event.Test, lastBytes(output[event.Test]))
		default:
			continue
		}
		delete(output, event.Test)
	}
	for test, text := range output {
		t.Errorf("%s did not end:\n%s", test, lastBytes(text))
	}
	assert.NoError(t, suite.Wait())
	assert.Positive(t, passed)
	t.Logf("%d tests passed, %d skipped", passed, len(skipped))
	return skipped
}

func lastBytes(text string) string { return text[max(0, len(text)-8<<10):] }
