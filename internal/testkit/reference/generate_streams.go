package reference

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// streamsMember is a member of a streams group. Who gets which task is fixed for a
// member that is alone, and for two that have one task between them if one has had it.
type streamsMember struct{ name, group, partner string }

var streamsMembers = []streamsMember{{"stan", "$app", ""}, {"stan", "$app", ""}, {"tia", "$pair", "tom"}, {"tom", "$pair", "tia"}}

const noTasks = "ActiveTasks=empty StandbyTasks=empty WarmupTasks=empty"

func (g *generator) beginStreamsGroups() {
	g.topology = "Subtopologies.SubtopologyID=0 SourceTopics=" + g.pick("$a", "$a,$b", "$b") + g.rarely(2,
		" Subtopologies.SubtopologyID=1 SourceTopics=$c", " Subtopologies.SubtopologyID=1 SourceTopics=$b,$p")
}

// streamsGroup has a member of a streams group take its next step.
func (g *generator) streamsGroup() {
	m := streamsMembers[g.IntN(len(streamsMembers))]
	group, topology := "Group="+m.group, g.topology
	if m.partner != "" {
		topology = "Subtopologies.SubtopologyID=0 SourceTopics=$p"
	}
	heartbeat := func(words ...string) {
		g.step(m.name, kmsg.StreamsGroupHeartbeat, 0, append([]string{group, "MemberID=" + m.name}, words...)...)
	}
	switch move := g.IntN(12); {
	case move == 0 || !g.joined[m.name]:
		g.joined[m.name] = true
		heartbeat("MemberEpoch=0 RebalanceTimeoutMillis=600000 ProcessID="+m.name, noTasks, topology)
	case move < 4:
		heartbeat(g.rarely(4, "MemberEpoch=@+1", "MemberEpoch=2"), g.rarely(6, "RackID=r", "ShutdownApplication=true", "ClientTags.Key=zone Value=a"))
	case move < 7:
		tasks := g.pick(noTasks, "StandbyTasks=empty WarmupTasks=empty ActiveTasks.SubtopologyID=0 Partitions=0")
		heartbeat(tasks, "differs streams-reminders ActiveTasks? StandbyTasks? WarmupTasks?")
	case move < 8:
		g.step(m.name, kmsg.OffsetCommit, 8, group, g.rarely(2, "Generation=@-1", "Generation=@+1"), g.partition(), fmt.Sprint("Offset=", g.offset()))
	case move < 10:
		g.step("", kmsg.StreamsGroupDescribe, 0, "Groups=$app,$pair")
	default:
		g.joined[m.name] = false
		heartbeat("MemberEpoch=-1")
		if g.joined[m.partner] {
			g.step(m.partner, kmsg.StreamsGroupHeartbeat, 0, group)
		}
	}
}
