package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/cmd/klamm/internal/doctorcmd"
)

// doctor returns what the command prints, its error's text and its exit status.
func doctor(t *testing.T, args ...string) (printed, complaint string, status int) {
	t.Helper()
	var out strings.Builder
	command := doctorcmd.Command()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(args)
	command.SetOut(&out)
	err := command.ExecuteContext(t.Context())
	if err == nil {
		return out.String(), "", 0
	}
	exit, ok := errors.AsType[*doctorcmd.ExitError](err)
	require.True(t, ok, err)
	return out.String(), exit.Error(), exit.Status
}

func answering(t *testing.T, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestUnknownLagIsNotPrintedAsZero(t *testing.T) {
	t.Parallel()
	address := answering(t, `{"groups":[{"group":"g","state":"Empty","lag":null,"catchUpSeconds":null,
		"partitions":[{"topic":"t","committed":5,"fetched":-1,"end":null,"lag":null,"offline":true}]}],"findings":[],"gaps":["broker 2 did not answer"]}`)
	printed, _, status := doctor(t, "g", "--http", address)
	require.Equal(t, 2, status)
	require.Regexp(t, `g +Empty +0 +unknown +- +- +- +unknown\n`, printed)
	require.Regexp(t, `t +0 +5 +- +- +offline `, printed)
}

func TestFindingsAreLaidOutAndExitOne(t *testing.T) {
	t.Parallel()
	address := answering(t, `{"groups":[{"group":"a\u001b","state":"Stable","members":1,"lag":1234567,"lagSeconds":300,"produceRate":1500,"consumeRate":2.5,
		"catchUpSeconds":"never","partitions":[{"topic":"t","partition":2,"member":"m","committed":-1,"fetched":7,"end":9,"lag":9,"lagSeconds":4}]}],
		"findings":[{"kind":"stuck-partition","severity":"critical","group":"a\u001b","topic":"t","partition":2,"advice":"Look.\u009b",
		"evidence":"one two three four five six seven eight nine ten eleven twelve thirteen fourteen"}]}`)
	printed, _, status := doctor(t, "a\x1b", "--http", address)
	require.Equal(t, 1, status)
	require.Equal(t, `GROUP  STATE   MEMBERS        LAG  BEHIND   IN/S  OUT/S  CATCHES UP
a\x1b  Stable        1  1,234,567   5 min  1,500    2.5  never

TOPIC  PARTITION  COMMITTED  FETCHED  END  LAG  BEHIND  IN/S  OUT/S  MEMBER
t              2          -        7    9    9     4 s     0      0  m

CRITICAL  stuck-partition  group a\x1b, topic t, partition 2
    seen  one two three four five six seven eight nine ten eleven twelve
          thirteen fourteen
     fix  Look.\u009b

1 finding, 1 critical.
`, printed)

	printed, _, status = doctor(t, "--json", "--http", address)
	require.Equal(t, 1, status)
	require.Contains(t, printed, `"catchUpSeconds": "never"`)
}

func TestWhatCannotBeAskedExitsTwo(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for want, args := range map[string][]string{
		"not its Kafka port":    {"--http", closed.URL},
		"with no report":        {"--http", answering(t, "<html>")},
		"names a Klamm":         {"--http", answering(t, "{}")},
		"could not be examined": {"--http", answering(t, `{"groups":[],"findings":[],"gaps":["broker 2 did not answer"]}`)},
		"unknown flag":          {"--nonsense"},
		"at most 1":             {"a", "b"},
		"tls-key":               {"--tls-cert", "x"},
	} {
		_, complaint, status := doctor(t, args...)
		require.Equal(t, 2, status, want)
		require.Contains(t, complaint, want)
	}
}

func TestAHealthyBrokerExitsZeroOnceLoggedIn(t *testing.T) {
	address := brokertest.Start(t, brokertest.HTTP(),
		brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT"),
		brokertest.Setting("sasl.enabled.mechanisms", "PLAIN"),
		brokertest.Setting("listener.name.plaintext.plain.sasl.jaas.config", `org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";`),
	).HTTPAddr()
	_, complaint, status := doctor(t, "--http", address)
	require.Equal(t, 2, status)
	require.Contains(t, complaint, "pass --user")

	t.Setenv("KLAMM_PASSWORD", "secret")
	printed, _, status := doctor(t, "--http", address, "-u", "app")
	require.Equal(t, 0, status)
	require.Equal(t, "There are no groups.\n\nHealthy: no findings.\n", printed)

	_, complaint, status = doctor(t, "no&body", "--http", address, "-u", "app")
	require.Equal(t, 2, status)
	require.Contains(t, complaint, `no group "no&body"`)
}
