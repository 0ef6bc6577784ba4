package files

import (
	"cmp"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestImportedStreamsGroupGoesOnInTheMiddleOfARebalance(t *testing.T) {
	options := rig.Options{Settings: map[string]string{
		"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1",
		"group.streams.initial.rebalance.delay.ms": "0", "group.streams.assignment.interval.ms": "0", "group.streams.num.standby.replicas": "1",
		"group.streams.session.timeout.ms": "600000", "group.streams.max.session.timeout.ms": "600000",
	}}
	kafka, klamm := rig.StartKafka(t, options).Nodes[0], rig.NewKlamm(t, options).Nodes[0]
	client := rig.Client(t, []string{kafka.Addr})
	_, err := kadm.NewClient(client).CreateTopic(patient(t), 2, 1, nil, "app")
	require.NoError(t, err)
	a, b := rig.NewStreamsMember(t, "app", "a"), rig.NewStreamsMember(t, "app", "b")
	b.Request.InstanceID, b.Request.RackID = new("static"), new("rack")
	a.Join(kafka, client)
	require.True(t, b.Heartbeat(client))
	require.True(t, a.Heartbeat(client), "which tells it to give tasks up")
	want := describeStreams(t, client)
	require.Equal(t, "Reconciling", want.State)
	require.EqualError(t, kafka.Stop(), "exit status 143", "which is the JVM's after a clean stop")

	rig.Run(t, exec.Command(rig.Binary(t), "import", kafka.Dir, "--data-dir", klamm.Dir))
	klamm.Start()
	client = rig.Client(t, []string{klamm.Addr})
	klamm.Await("the group to load", func() bool { return describeStreams(t, client).ErrorCode == 0 })
	assert.Equal(t, want, describeStreams(t, client))

	require.True(t, b.Heartbeat(client))
	assert.Empty(t, b.Request.ActiveTasks, "the other member has not said that it gave them up")
	klamm.Await("the group to settle", func() bool {
		return a.Heartbeat(client) && b.Heartbeat(client) && describeStreams(t, client).State == "Stable"
	})
	for i, member := range describeStreams(t, client).Members {
		assert.Equal(t, want.Members[i].TargetAssignment, member.Assignment)
	}
	assert.True(t, rig.NewStreamsMember(t, "app", "c").Heartbeat(client), "its topology is the one that Kafka stored")
}

func describeStreams(t *testing.T, client *kgo.Client) kmsg.StreamsGroupDescribeResponseGroup {
	request := &kmsg.StreamsGroupDescribeRequest{Groups: []string{"app"}}
	response, err := request.RequestWith(patient(t), client.SeedBrokers()[0])
	require.NoError(t, err)
	slices.SortFunc(response.Groups[0].Members, func(a, b kmsg.StreamsGroupDescribeResponseGroupMember) int {
		return cmp.Compare(a.MemberID, b.MemberID)
	})
	return response.Groups[0]
}
