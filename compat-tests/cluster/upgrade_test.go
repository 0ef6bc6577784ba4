package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// nextRelease makes a build with one more cluster version, and one more kind of record.
// Its controller adds that record to each new topic once the cluster allows it, and
// always to a topic named "eager". The record gives the topic a retention.ms of 424242.
var nextRelease = []rig.Edit{
	{File: "broker/internal/metadata/version.go", Old: "NewestVersion ClusterVersion = ", New: "NewestVersion ClusterVersion = 1 + "},
	{File: "broker/internal/metadata/kinds.go", Old: "var kinds = []kind{", New: `
		type StampRecord struct{ Topic string }

		func (r *StampRecord) fields(c *codec) { c.string(&r.Topic) }

		func (r *StampRecord) apply(e *edit) error {
			return (&ConfigRecord{Kind: 2, Name: r.Topic, Values: map[string]string{"retention.ms": "424242"}}).apply(e)
		}

		var kinds = []kind{
			kindOf[StampRecord](250, NewestVersion),`},
	{File: "broker/internal/controller/controller.go", Old: "return d.finish(), response, nil", New: `
		for _, record := range d.records {
			if topic, ok := record.(*metadata.TopicRecord); ok && (topic.Name == "eager" || d.Image.ClusterVersion() >= metadata.NewestVersion) {
				d.emit(&metadata.StampRecord{Topic: topic.Name})
			}
		}
		return d.finish(), response, nil`},
}

func createOn(t require.TestingT, node *rig.Node, name string) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}}
	return kerr.ErrorForCode(ask[*kmsg.CreateTopicsResponse](t, node, request).Topics[0].ErrorCode)
}

// isStamped reports whether a node has applied the next release's record to a topic.
func isStamped(t require.TestingT, node *rig.Node, name string) bool {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{"retention.ms"}}}
	described := ask[*kmsg.DescribeConfigsResponse](t, node, request).Resources[0]
	require.Zero(t, described.ErrorCode)
	return *described.Configs[0].Value == "424242"
}

func runOn(node *rig.Node, binary string) {
	node.Command = func(properties string) *exec.Cmd { return exec.Command(binary, "serve", properties, "--http", "off") }
}

func TestRollingUpgradeWritesANewKindOfRecordOnlyAfterTheLastNode(t *testing.T) {
	older, newer := rig.Binary(t), rig.BuildWith(t, nextRelease...)
	cluster := startCluster(t)
	first, second, last := cluster.Nodes[0], cluster.Nodes[1], cluster.Nodes[2]
	load := startLoad(t, cluster, steady)
	topics := 0
	newTopicIsStamped := func(t require.TestingT) bool {
		topics++
		name := fmt.Sprint("topic-", topics)
		require.NoError(t, createOn(t, first, name))
		return isStamped(t, first, name)
	}
	stop := func(node *rig.Node) {
		require.NoError(t, node.Stop())
		load.awaitWrites()
	}
	startOn := func(node *rig.Node, binary string) {
		runOn(node, binary)
		rejoin(t, cluster, node)
		t.Logf("node %d is back: the slowest write took %v", node.ID, load.awaitWrites())
	}

	// Until the last node has been upgraded, each may go back.
	for _, step := range []struct {
		node   *rig.Node
		binary string
	}{{first, newer}, {second, newer}, {second, older}, {second, newer}} {
		stop(step.node)
		startOn(step.node, step.binary)
		require.False(t, newTopicIsStamped(t))
	}

	// Every node that runs, and so the active controller, is newer. The one that is down still counts.
	stop(last)
	require.False(t, newTopicIsStamped(t))
	require.ErrorIs(t, createOn(t, first, "eager"), kerr.UnsupportedVersion)

	startOn(last, newer)
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.True(t, newTopicIsStamped(t)) }, rig.Patience, 20*time.Millisecond)
	require.NoError(t, createOn(t, last, "eager"))
	require.True(t, isStamped(t, last, "eager"))

	// The older build is now refused, on the node's own directory and on a new one.
	stop(last)
	runOn(last, older)
	unused := filepath.Join(t.TempDir(), "data")
	for _, dir := range []string{unused, last.Dir} {
		last.Settings["log.dirs"] = dir
		last.Launch()
		require.Error(t, last.Wait())
		require.Regexp(t, `supports (cluster )?versions up to \d+`, last.Log())
		require.Regexp(t, `the cluster is at version \d+`, last.Log())
		t.Logf("the older build says: %s", last.Log())
	}
	require.NoDirExists(t, unused)

	startOn(last, newer)
	require.True(t, isStamped(t, last, "eager"))
	load.finish(cluster)
	requireIdenticalReplicas(t, cluster)
}
