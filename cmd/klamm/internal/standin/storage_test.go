package standin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/cmd/klamm/internal/standin"
)

// node is a properties file, and the data directory that it names.
type node struct {
	t         *testing.T
	file, dir string
}

func newNode(t *testing.T, properties string) node {
	n := node{t, filepath.Join(t.TempDir(), "server.properties"), t.TempDir()}
	require.NoError(t, os.WriteFile(n.file, []byte("node.id=4\nlisteners=PLAINTEXT://127.0.0.1:0\nlog.dirs="+filepath.ToSlash(n.dir)+"\n"+properties), 0o600))
	return n
}

func (n node) format(flags string) (string, error) {
	var out strings.Builder
	command := standin.Command("kafka-storage")
	command.SetArgs(append([]string{"format", "-c", n.file}, strings.Fields(flags)...))
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.ExecuteContext(n.t.Context())
	return out.String(), err
}

func (n node) clusterID() string {
	running, err := broker.Start(n.t.Context(), broker.Config{File: n.file})
	require.NoError(n.t, err)
	defer func() { require.NoError(n.t, running.Close()) }()
	return strings.Fields(shell{n.t, running.Addrs()[0]}.run("kafka-cluster cluster-id"))[2]
}

func TestFormatGivesTheClusterItsIDOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, "")
	_, err := n.format("--standalone -t -first")
	require.NoError(t, err)
	require.Equal(t, "-first", n.clusterID())

	_, err = n.format("-t second")
	require.ErrorContains(t, err, "--ignore-formatted")
	out, err := n.format("--cluster-id=second --ignore-formatted")
	require.NoError(t, err)
	require.Contains(t, out, "keeps its cluster id")
	require.FileExists(t, filepath.Join(n.dir, "clean-shutdown"))
	require.Equal(t, "-first", n.clusterID())
}

func TestFormatYieldsToTheClusterIDOfTheSettings(t *testing.T) {
	t.Parallel()
	n := newNode(t, "cluster.id=chosen")
	out, err := n.format("-t random")
	require.NoError(t, err)
	require.Contains(t, out, "server.properties:4 sets the cluster's id")
	require.Equal(t, "chosen", n.clusterID())
}

func TestFormatRefusesAndLeavesTheDirectoryAlone(t *testing.T) {
	t.Parallel()
	const three = "controller.listener.names=CONTROLLER\nlisteners=PLAINTEXT://:1,CONTROLLER://:2\ncontroller.quorum.voters=4@a:2,5@b:2,6@c:2"
	for cause, test := range map[string]struct{ properties, flags, holds string }{
		"needs --cluster-id":   {},
		"cannot read settings": {flags: "-t id -c missing.properties"},
		"num.partitions":       {properties: "num.partitions=none", flags: "-t id"},
		"lists several":        {properties: three, flags: "-t id --standalone"},
		"is Apache Kafka's":    {flags: "-t id -g", holds: "meta.properties"},
		"holds broker-1":       {flags: "-t id -g", holds: "broker-1/klamm.json"},
	} {
		n := newNode(t, test.properties)
		if path := filepath.Join(n.dir, test.holds); test.holds != "" {
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, os.WriteFile(path, nil, 0o600))
		}
		_, err := n.format(test.flags)
		require.ErrorContains(t, err, cause)
		require.NoFileExists(t, filepath.Join(n.dir, "klamm.json"))
	}
}
