package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestStreamsGroupsToolPrintsWhatItPrintsForKafka(t *testing.T) {
	options := rig.Options{Settings: map[string]string{
		"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1", "group.streams.initial.rebalance.delay.ms": "0",
		"group.streams.session.timeout.ms": "600000", "group.streams.max.session.timeout.ms": "600000",
	}}
	clusters := []*rig.Cluster{rig.StartKafka(t, options), rig.StartKlamm(t, options)}
	tools := startToolbox(t)
	compare := func(steps ...step) {
		for _, s := range steps {
			assert.Equal(t, tools.run(t, clusters[0], s), tools.run(t, clusters[1], s), s.command)
		}
	}

	compare(filled("app")...)
	var members []*rig.StreamsMember
	for _, cluster := range clusters {
		member := rig.NewStreamsMember(t, "app", "thread")
		member.Join(cluster.Nodes[0], rig.Client(t, cluster.Addrs()))
		members = append(members, member)
	}
	compare(
		step{command: "streams-groups $B --list --state", want: `app\s+Stable`},
		step{command: "streams-groups $B --describe --group app --state --verbose", want: "Stable"},
		step{command: "streams-groups $B --describe --group app --members --verbose", want: `ACTIVE: 0:\[0\]; 1:\[0\]`},
		step{command: "streams-groups $B --describe --group app --offsets --verbose", want: "app-by-key-repartition", awaits: true},
		step{command: "streams-groups $B --delete --group app", want: "GroupNotEmptyException"},
	)
	for i, member := range members {
		member.Request.MemberEpoch = -1
		client := rig.Client(t, clusters[i].Addrs())
		require.True(t, member.Heartbeat(client))
		require.NoError(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), "app", kadm.OffsetsList{{Topic: "app", At: 1}}.Offsets()))
	}
	compare(
		step{command: "streams-groups $B --list --state Empty", want: `app\s+Empty`},
		step{command: "streams-groups $B --reset-offsets --group app --input-topic app --to-offset 2 --execute", want: `app\s+0\s+2`},
		step{command: "streams-groups $B --reset-offsets --group app --all-input-topics --shift-by 1 --dry-run", want: `app\s+0\s+3`},
		step{command: "streams-groups $B --delete-offsets --group app --input-topic app", want: "Successful"},
		step{command: "streams-groups $B --delete --group app --delete-all-internal-topics", want: "was successful"},
		step{command: "topics $B --list --exclude-internal", want: `^app\s*$`, awaits: true},
	)
}
