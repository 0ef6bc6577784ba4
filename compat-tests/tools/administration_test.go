package tools

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func propertiesOf(settings map[string]string) string {
	var text strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&text, "%s=%s\n", key, value)
	}
	return text.String()
}

// format runs Klamm's kafka-storage, as a start script would.
func format(t *testing.T, node *rig.Node, flag string) {
	dir := t.TempDir()
	tool, file := filepath.Join(dir, "kafka-storage.sh"), filepath.Join(dir, "server.properties")
	require.NoError(t, os.Symlink(rig.Binary(t), tool))
	require.NoError(t, os.WriteFile(file, []byte(propertiesOf(node.Settings)), 0o600))
	rig.Run(t, exec.Command(tool, "format", "-t", "S2xhbW0ncy1yZWZlcmVuYw", "-c", file, flag))
}

func directoryIDOf(t *testing.T, node *rig.Node) string {
	content, err := os.ReadFile(filepath.Join(node.Dir, "meta.properties"))
	require.NoError(t, err)
	return regexp.MustCompile(`directory.id=(\S+)`).FindStringSubmatch(string(content))[1]
}

// votersAre matches the voters of describe --status.
func votersAre(ids ...int) string {
	var voters []string
	for _, id := range ids {
		voters = append(voters, fmt.Sprintf(`\{"id": %d, [^}]*\}`, id))
	}
	return `CurrentVoters:\s+\[` + strings.Join(voters, ", ") + `\]`
}

func TestToolsAdministerARunningCluster(t *testing.T) {
	cluster := rig.NewKlamm(t, rig.Options{Nodes: 3})
	for i, node := range cluster.Nodes {
		delete(node.Settings, "controller.quorum.voters")
		node.Settings["controller.quorum.bootstrap.servers"] = strings.Join(cluster.ListenerAddrs("CONTROLLER"), ",")
		format(t, node, []string{"--standalone", "--no-initial-controllers"}[min(i, 1)])
	}
	cluster.Start()
	tools, first := startToolbox(t), cluster.Nodes[0]
	run := func(t *testing.T, steps ...step) {
		for _, s := range steps {
			tools.run(t, cluster, s)
			require.False(t, t.Failed())
		}
	}
	const status = "metadata-quorum $B describe --status"

	t.Run("controllers", func(t *testing.T) {
		run(t,
			step{command: status, want: votersAre(1)},
			step{command: "metadata-quorum $B --command-config $FILE add-controller", file: propertiesOf(cluster.Nodes[1].Settings), want: "Added controller 2"},
			step{command: "metadata-quorum $C --command-config $FILE add-controller", file: propertiesOf(cluster.Nodes[2].Settings), want: "Added controller 3"},
			step{command: status, want: `LeaderId:\s+1\n(?s:.*)` + votersAre(1, 2, 3)},
			step{command: "metadata-quorum $B remove-controller -i 1 -d " + directoryIDOf(t, cluster.Nodes[1]), want: "VoterNotFound", status: 1},
			step{command: "metadata-quorum $B remove-controller -i 1 --unregister -d " + directoryIDOf(t, first), want: "(?s)Removed.*Unregistered"},
			step{command: status, want: votersAre(2, 3)})
	})

	outer := rig.FreeAddress(t)
	t.Run("listeners and loggers", func(t *testing.T) {
		added := maps.Clone(first.Settings)
		maps.DeleteFunc(added, func(key, _ string) bool { return !strings.HasPrefix(key, "listener") })
		added["listeners"] += ",OUTER://" + outer
		added["listener.security.protocol.map"] += ",OUTER:PLAINTEXT"
		run(t,
			step{command: "configs $B --alter --broker 1 --add-config-file $FILE", file: propertiesOf(added), want: "Completed"},
			step{command: "broker-api-versions --bootstrap-server " + outer, want: outer + ` \(id: 1`, awaits: true},
			step{command: "configs $B --alter --broker-logger 1 --add-config kafka.request.logger=DEBUG", want: "Completed"},
			step{command: "configs $B --describe --broker-logger 1", want: "(?s)kafka.request.logger=DEBUG.*root=INFO|root=INFO.*kafka.request.logger=DEBUG"})
		require.Contains(t, first.Log(), "DescribeConfigs")
	})

	for _, node := range cluster.Nodes {
		node.Kill()
	}
	cluster.Start()
	run(t,
		step{command: status, want: votersAre(2, 3)},
		step{command: "broker-api-versions --bootstrap-server " + outer, want: outer + ` \(id: 1`, awaits: true})
}
