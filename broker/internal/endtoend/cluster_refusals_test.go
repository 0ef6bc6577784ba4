package endtoend

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker"
)

// runAlone leaves a lone broker's data, with one record in topic "mine", in p's directory.
func runAlone(t *testing.T, p *process, settings map[string]string) {
	config := broker.Config{DataDir: p.dir, Listen: p.addr, Topics: []broker.Topic{{Name: "mine"}}, Settings: settings}
	config.Settings["node.id"] = p.settings["node.id"]
	lone, err := broker.Start(bounded(t), config)
	require.NoError(t, err)
	defer lone.Close()
	produce(t, lone.Addrs(), "mine", "record ", 1)
	require.NoError(t, lone.Close())
}

func TestDirectoryOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	for name, roles := range map[string]string{"broker": "broker", "voter": "broker,controller"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := newQuorum(t, 1, "broker,controller")[0]
			first.settings["cluster.id"] = "ours"
			start(t, first)
			stranger := newProcess(t, 2, roles).list(first)
			if roles != "broker" {
				stranger.list(first, stranger)
			}
			runAlone(t, stranger, map[string]string{"cluster.id": "theirs"})

			require.ErrorContains(t, stranger.launch()(), `node 2 belongs to cluster "theirs", but node 1 to cluster "ours"`)
			assert.DirExists(t, filepath.Join(stranger.dir, "mine-0"))
			assert.Equal(t, []int32{1}, brokersOf(t, first.addr))
		})
	}
}

func TestClustersThatShareAnIDDoNotMerge(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 2, "broker,controller")
	for _, p := range voters {
		runAlone(t, p, map[string]string{"cluster.id": "copied-from-a-tutorial"})
	}
	start(t, voters[0])
	require.ErrorContains(t, voters[1].launch()(), "were started as separate clusters")
}

func TestBrokerKeepsItsLogsFromControllersThatLostTheirs(t *testing.T) {
	t.Parallel()
	controller := newQuorum(t, 1, "controller")[0]
	controller.settings["cluster.id"] = "fixed"
	holder := newProcess(t, 2, "broker").list(controller)
	start(t, controller, holder)
	createTopic(t, holder.addr, "mine", 1, 1)
	produce(t, []string{holder.addr}, "mine", "record ", 1)
	holder.kill()
	controller.kill()

	controller.dir = t.TempDir()
	start(t, controller)
	require.ErrorContains(t, holder.launch()(), "were started as separate clusters")
	assert.DirExists(t, filepath.Join(holder.dir, "mine-0"))
}

func TestDuplicateNodeIDIsRefused(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 2, "broker,controller")
	third := newProcess(t, 3, "broker").list(voters...)
	start(t, append(voters, third)...)

	copied := newProcess(t, 3, "broker").list(voters...)
	require.NoError(t, os.CopyFS(copied.dir, os.DirFS(third.dir)))
	voter := newProcess(t, 2, "broker,controller")
	for name, impostor := range map[string]*process{
		"broker":           newProcess(t, 3, "broker").list(voters...),
		"copied directory": copied,
		"voter":            voter.list(voters[0], voter),
	} {
		assert.ErrorContains(t, impostor.launch()(), "is in use by another running node", name)
	}
	createTopic(t, third.addr, "undisturbed", 1, 3)
}

func TestVotersWithDifferentListsFoundNoCluster(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 3, "controller")
	voters[0].list(voters[:2]...)
	voters[1].launch()
	require.ErrorContains(t, voters[0].launch()(), "lists nodes [1 2] here, but [1 2 3] on node 2")
}

func TestAddressThatLeadsToAnotherNodeIsRefused(t *testing.T) {
	t.Parallel()
	first := newQuorum(t, 1, "controller")[0]
	start(t, first)
	confused := newProcess(t, 2, "broker")
	confused.settings["controller.quorum.voters"] = "7@" + first.controller
	require.ErrorContains(t, confused.launch()(), "the address listed for controller 7 leads to node 1")
}

func TestVoterOfAClusterCannotRunAlone(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 2, "broker,controller")
	start(t, voters...)
	voters[0].kill()
	_, err := broker.Start(bounded(t), broker.Config{DataDir: voters[0].dir, Listen: voters[0].addr})
	require.ErrorContains(t, err, "whose controllers are nodes [1 2], so it cannot run alone")
}

func TestPartitionsWithoutTheirMetadataAreLeftAlone(t *testing.T) {
	t.Parallel()
	p := newQuorum(t, 1, "broker,controller")[0]
	runAlone(t, p, map[string]string{})
	require.NoError(t, os.RemoveAll(filepath.Join(p.dir, "raft")))

	require.ErrorContains(t, p.launch()(), "holds partitions, but no controller has their metadata")
	assert.DirExists(t, filepath.Join(p.dir, "mine-0"))
}

func TestDamagedMetadataLogStopsTheStart(t *testing.T) {
	t.Parallel()
	p := newQuorum(t, 1, "broker,controller")[0]
	runAlone(t, p, map[string]string{})
	path := filepath.Join(p.dir, "raft", "raft.wal")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content[len(content)-1] ^= 1
	require.NoError(t, os.WriteFile(path, content, 0o600))

	require.ErrorContains(t, p.launch()(), "opening the metadata log in "+filepath.Dir(path)+": raft.wal is damaged")
}
