package endtoend

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/protocol"
)

// format has the node find the servers' cluster, or found one, as the options say.
func (p *process) format(options broker.FormatOptions, servers ...*process) *process {
	var addresses []string
	for _, server := range servers {
		addresses = append(addresses, server.controller)
	}
	p.settings["controller.quorum.bootstrap.servers"], p.settings["cluster.id"] = strings.Join(addresses, ","), "formatted"
	formatted, _, err := broker.FormatWith(broker.Config{DataDir: p.dir, Settings: p.settings}, options)
	require.NoError(p.t, err)
	require.True(p.t, formatted)
	return p
}

// directoryID reads it where Kafka's tools do.
func (p *process) directoryID() protocol.UUID {
	content, err := os.ReadFile(filepath.Join(p.dir, "meta.properties"))
	require.NoError(p.t, err)
	_, text, _ := strings.Cut(string(content), "directory.id=")
	id, err := protocol.ParseUUID(strings.TrimSpace(text))
	require.NoError(p.t, err)
	return id
}

func (p *process) addVoter(voter *process, endpoint string) error {
	address := netip.MustParseAddrPort(endpoint)
	request := &kmsg.AddRaftVoterRequest{VoterID: voter.id, VoterDirectoryID: voter.directoryID(), Listeners: []kmsg.AddRaftVoterRequestListener{
		{Name: "CONTROLLER", Host: address.Addr().String(), Port: address.Port()},
	}}
	return kerr.ErrorForCode(ask[*kmsg.AddRaftVoterResponse](p.t, p.addr, request).ErrorCode)
}

func (p *process) removeVoter(id int32, directory protocol.UUID) error {
	request := &kmsg.RemoveRaftVoterRequest{VoterID: id, VoterDirectoryID: directory}
	return kerr.ErrorForCode(ask[*kmsg.RemoveRaftVoterResponse](p.t, p.addr, request).ErrorCode)
}

func (p *process) unregisterController(id int32) error {
	return kerr.ErrorForCode(ask[*kmsg.UnregisterControllerResponse](p.t, p.addr, &kmsg.UnregisterControllerRequest{ControllerID: id}).ErrorCode)
}

func (p *process) voters() []int32 { return idsOf(quorumOf(p.t, p.addr).CurrentVoters) }

func (p *process) observers() []int32 { return idsOf(quorumOf(p.t, p.addr).Observers) }

var (
	standalone = broker.FormatOptions{Standalone: true}
	joining    = broker.FormatOptions{NoInitialControllers: true}
)

func TestAnObserverVotesOnlyOnceItIsAddedAndCanReplaceTheFounder(t *testing.T) {
	t.Parallel()
	// The observer has the lower id, so it is the one that would found a cluster if it wrongly could.
	second, first := newProcess(t, 1, "broker,controller"), newProcess(t, 2, "broker,controller")
	start(t, second.format(joining, first, second), first.format(standalone, first, second))
	require.Equal(t, []int32{2}, first.voters())
	require.Equal(t, []int32{1}, first.observers())
	createTopic(t, second.addr, "before", 1, 2)

	require.ErrorIs(t, first.addVoter(second, first.controller), kerr.RequestTimedOut, "the endpoint is another node's")
	require.NoError(t, first.addVoter(second, second.controller))
	require.ErrorIs(t, first.addVoter(second, second.controller), kerr.DuplicateVoter)
	require.Equal(t, []int32{1, 2}, first.voters())

	require.NoError(t, first.removeVoter(2, first.directoryID()))
	require.Equal(t, []int32{1}, first.voters())
	createTopic(t, first.addr, "as-an-observer", 1, 2)
	first.kill()
	createTopic(t, second.addr, "alone", 1, 1)
}

func TestARemovedVoterStaysRemovedThoughEveryListNamesIt(t *testing.T) {
	t.Parallel()
	nodes := newQuorum(t, 3, "broker,controller")
	start(t, nodes...)
	asked, removed := nodes[0], nodes[2]
	require.NoError(t, asked.removeVoter(3, removed.directoryID()))
	for _, p := range nodes {
		p.kill()
	}
	start(t, nodes...)
	require.Equal(t, []int32{1, 2}, asked.voters())

	require.NoError(t, removed.Close())
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, asked.unregisterController(3))
		assert.Empty(c, asked.observers())
	})
	require.ErrorIs(t, asked.unregisterController(3), kerr.ControllerIDNotRegistered)
	start(t, removed)
	require.Equal(t, []int32{1, 2}, asked.voters())

	require.NoError(t, asked.addVoter(removed, removed.controller))
	require.Equal(t, []int32{1, 2, 3}, asked.voters())
}

func TestARemovalThatWouldLoseTheMajorityIsRefused(t *testing.T) {
	t.Parallel()
	nodes := newQuorum(t, 3, "broker,controller")
	start(t, nodes...)
	asked, live, dead := nodes[0], nodes[1], nodes[2]
	dead.kill()
	require.ErrorIs(t, asked.removeVoter(2, live.directoryID()), kerr.InvalidRequest)
	require.ErrorIs(t, asked.unregisterController(3), kerr.InvalidRequest)
	require.Equal(t, []int32{1, 2, 3}, asked.voters())

	require.NoError(t, asked.removeVoter(3, dead.directoryID()))
	require.NoError(t, asked.removeVoter(2, live.directoryID()))
	require.ErrorIs(t, asked.removeVoter(1, asked.directoryID()), kerr.VoterNotFound)
	createTopic(t, live.addr, "after", 1, 2)
}

func TestALostDiskIsReplacedWithKafkasSteps(t *testing.T) {
	t.Parallel()
	var nodes []*process
	var entries []string
	var directories []protocol.UUID
	for id := range int32(3) {
		nodes, directories = append(nodes, newProcess(t, id+1, "broker,controller")), append(directories, protocol.NewUUID())
		entries = append(entries, fmt.Sprintf("%d@%s:%s", id+1, nodes[id].controller, directories[id]))
	}
	for _, p := range nodes {
		p.format(broker.FormatOptions{InitialControllers: strings.Join(entries, ",")}, nodes[0])
	}
	start(t, nodes...)
	asked, wiped := nodes[0], nodes[2]
	for i, voter := range quorumOf(t, asked.addr).CurrentVoters {
		require.EqualValues(t, directories[i], voter.ReplicaDirectoryID)
	}

	wiped.kill()
	wiped.dir = t.TempDir()
	start(t, wiped.format(joining, nodes...))
	require.Equal(t, []int32{3}, asked.observers())
	require.ErrorIs(t, asked.addVoter(wiped, wiped.controller), kerr.DuplicateVoter)
	require.NoError(t, asked.removeVoter(3, directories[2]))
	require.NoError(t, asked.addVoter(wiped, wiped.controller))

	// From here every majority needs the new disk's vote.
	nodes[1].kill()
	createTopic(t, asked.addr, "after", 1, 1)
}

func TestAControllerAnnouncesItsNewAddress(t *testing.T) {
	t.Parallel()
	for _, advertised := range []bool{true, false} {
		t.Run(fmt.Sprint("advertised=", advertised), func(t *testing.T) { moveAController(t, advertised) })
	}
}

func moveAController(t *testing.T, advertised bool) {
	t.Parallel()
	first, second, moved := newProcess(t, 1, "broker,controller"), newProcess(t, 2, "broker,controller"), newProcess(t, 3, "broker,controller")
	for _, p := range []*process{second, moved} {
		p.settings["controller.quorum.auto.join.enable"] = "true"
	}
	start(t, first.format(standalone, first), second.format(joining, first), moved.format(joining, first))
	require.NoError(t, moved.Close())
	moved.controller = freeAddress(t)
	moved.settings["listeners"] = "PLAINTEXT://" + moved.addr + ",CONTROLLER://" + moved.controller
	if advertised {
		moved.settings["advertised.listeners"] = moved.settings["listeners"]
	}
	start(t, moved)

	eventually(t, func(c *assert.CollectT) {
		request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}}
		nodes := ask[*kmsg.DescribeQuorumResponse](c, first.addr, request).Nodes
		require.Len(c, nodes, 3)
		assert.Equal(c, netip.MustParseAddrPort(moved.controller).Port(), nodes[2].Listeners[0].Port)
	})
	// From here every majority needs the vote from the new address, which the restarted node can know only from its log.
	first.kill()
	second.kill()
	start(t, first)
	require.Equal(t, []int32{1, 2, 3}, first.voters())
	createTopic(t, first.addr, "after", 1, 1)
}

func TestAutoJoinGivesAnObserverItsVote(t *testing.T) {
	t.Parallel()
	first, second := newProcess(t, 1, "broker,controller"), newProcess(t, 2, "controller")
	second.settings["controller.quorum.auto.join.enable"] = "true"
	start(t, first.format(standalone, first), second.format(joining, first))
	require.Equal(t, []int32{1, 2}, first.voters())
}

func TestAFormatGivesANewClusterItsUsersAndFeatures(t *testing.T) {
	t.Parallel()
	p := newProcess(t, 1, "broker,controller")
	secure := freeAddress(t)
	p.settings["listeners"] += ",SASL_PLAINTEXT://" + secure
	p.settings["listener.security.protocol.map"], p.settings["sasl.enabled.mechanisms"] = "CONTROLLER:PLAINTEXT", "SCRAM-SHA-512"
	start(t, p.format(broker.FormatOptions{
		Standalone: true, Features: []string{"share.version=0"}, SCRAMCredentials: []string{"SCRAM-SHA-512=[name=alice,password=secret]"},
	}, p))

	alice := connect(t, []string{secure}, kgo.SASL(scram.Auth{User: "alice", Pass: "secret"}.AsSha512Mechanism()))
	_, err := kadm.NewClient(alice).ListTopics(bounded(t))
	require.NoError(t, err)
	features := ask[*kmsg.ApiVersionsResponse](t, p.addr, &kmsg.ApiVersionsRequest{ClientSoftwareName: "a", ClientSoftwareVersion: "1", NodeID: -1}).FinalizedFeatures
	has := func(name string) bool {
		return slices.ContainsFunc(features, func(feature kmsg.ApiVersionsResponseFinalizedFeature) bool { return feature.Name == name })
	}
	require.True(t, has("kraft.version"))
	require.False(t, has("share.version"))
}
