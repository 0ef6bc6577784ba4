package clients

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// These cases go wrong on a broker that hands out assignments sooner than Kafka does.
// python/rebalancing.py says what each one does and what its arguments are.
func TestLibrdkafkaGetsAssignmentsInKafkasOrder(t *testing.T) {
	b, python := startBroker(t), rig.Python(t, "python/requirements.txt")
	for _, words := range []string{
		"names_before_patterns false", "names_before_patterns true",
		"quick_subscriptions false 0", "quick_subscriptions true 0", "quick_subscriptions false 1", "quick_subscriptions true 1",
		"share_joiners 1 0", "share_joiners 2 20", "share_joiners 4 50",
	} {
		t.Run(words, func(t *testing.T) {
			if !strings.HasPrefix(words, "share") { // whose members must start close together, so they have the machine alone
				t.Parallel()
			}
			arguments := append([]string{"-B", "python/rebalancing.py", b.Addr, strings.ReplaceAll(words, " ", "-")}, strings.Fields(words)...)
			output, err := exec.CommandContext(t.Context(), python, arguments...).CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}
