package reference

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// consumerMember is a member of a consumer group. Those that share a group name
// the range assignor, since it alone fixes who gets what.
type consumerMember struct{ name, group, instance string }

var consumerMembers = []consumerMember{
	{"ann", "$modern", ""}, {"ben", "$modern", ""},
	{"cat", "$modern", "InstanceID=one"}, {"dan", "$modern", "InstanceID=one"},
	{"eve", "$mixed", ""},
}

// settling leaves out the heartbeat interval, for a step that may leave its group waiting for the assignor.
const settling = "differs settling HeartbeatIntervalMillis?"

func (g *generator) joining(m consumerMember) string {
	g.joined[m.name] = true
	return fmt.Sprintf("Group=%s MemberID=%s %s MemberEpoch=0 RebalanceTimeoutMillis=600000 ServerAssignor=range SubscribedTopicNames=%s Topics=empty",
		m.group, m.name, m.instance, g.topics())
}

// beginConsumerGroups gives each member an epoch to remember.
func (g *generator) beginConsumerGroups() {
	for _, m := range consumerMembers {
		g.line("given", m.name+": ConsumerGroupHeartbeat", g.joining(m))
		if m.name != "ann" {
			g.line("given", m.name+": ConsumerGroupHeartbeat Group="+m.group, "MemberEpoch=-1")
			g.joined[m.name] = false
		}
	}
	g.line("given old: JoinGroup Group=$mixed InstanceID=old", longSessions, "Name=range Metadata=subscription($a)")
}

// owned returns what a heartbeat says that its member holds: nothing new, nothing, or some partitions.
func (g *generator) owned() string {
	return g.pick("", "Topics=empty", "Topics=empty", "TopicID=$a Partitions=0", "TopicID=$a Partitions=0,1,2 TopicID=$b Partitions=0,1,2")
}

// consumerGroup has a member of a consumer group take its next step.
func (g *generator) consumerGroup() {
	m := consumerMembers[g.IntN(len(consumerMembers))]
	group := "Group=" + m.group
	heartbeat := func(words ...string) { g.step(m.name, kmsg.ConsumerGroupHeartbeat, 0, words...) }
	switch move := g.IntN(16); {
	case move == 0 || !g.joined[m.name] && move < 13:
		heartbeat(g.joining(m))
	case move < 7:
		heartbeat(group, g.rarely(5, "MemberEpoch=@+1", "MemberEpoch=2", "MemberID=ghost"), g.rarely(3, "SubscribedTopicNames="+g.topics()), g.owned())
	case move < 9:
		heartbeat(group, "RebalanceTimeoutMillis=600000", "SubscribedTopicNames="+g.pick(g.topics(), g.topics(), "empty"), g.owned())
	case move < 11:
		g.step(m.name, kmsg.OffsetCommit, 8, group, g.rarely(2, "Generation=@-1", "Generation=@+1"), g.partition(), fmt.Sprint("Offset=", g.offset()))
	case move < 12:
		g.step(m.name, kmsg.OffsetFetch, 9, "Groups.Group="+m.group, "MemberID=@ MemberEpoch=@"+g.rarely(3, "-1"), "Topic=$a Partitions=0,1")
	case move < 14:
		heartbeat(group, "MemberEpoch="+g.pick("-1", "-2"))
		g.joined[m.name] = false
	default:
		g.step("", kmsg.ConsumerGroupDescribe, 0, "Groups=$modern,$mixed")
	}
}

// migrate moves the one classic member of $mixed, which is a classic or a consumer
// group as its other member goes and comes. It is static, which fixes its place for the assignor.
func (g *generator) migrate() {
	const group = "Group=$mixed"
	switch move := g.IntN(9); {
	case move < 3:
		// Never with an id that is gone: as Kafka refuses that, it half forgets an empty consumer group.
		anew := ""
		if !g.joined["old"] || g.oneIn(2) {
			anew = `MemberID=""`
		}
		g.joined["old"] = true
		g.step("old", kmsg.JoinGroup, 7, group, longSessions, anew, "Name=range Metadata=subscription($a)")
	case move < 6:
		g.step("old", kmsg.SyncGroup, 3, group, "GroupAssignment.MemberID=@ MemberAssignment=assignment($a:0,1)")
	case move < 7:
		g.step("old", kmsg.Heartbeat, 3, group)
	case move < 8:
		g.step("old", kmsg.OffsetCommit, 7, group, "Topic=$a", fmt.Sprint("Offset=", g.offset()))
	default:
		g.joined["old"] = false
		g.step("old", kmsg.LeaveGroup, 3, group)
	}
}

// pattern moves the lone member of a group that subscribes by regular expression. That
// matches only topics which stay, since Kafka looks for new ones at most every 10 s.
func (g *generator) pattern() {
	const member, group = "pat", "Group=$pattern"
	switch move := g.IntN(6); {
	case !g.joined[member]:
		g.joined[member] = true
		g.step(member, kmsg.ConsumerGroupHeartbeat, 1, group, `MemberID=pat MemberEpoch=0 RebalanceTimeoutMillis=600000 SubscribedTopicRegex="$[ap]"`,
			g.rarely(2, "SubscribedTopicNames="+g.topics()), "Topics=empty", settling)
		g.line("ConsumerGroupDescribe Groups=$pattern until State=Assigning")
	case move < 4:
		g.step(member, kmsg.ConsumerGroupHeartbeat, 1, group, g.rarely(3, "SubscribedTopicNames="+g.topics()), g.owned())
	case move < 5:
		g.step("", kmsg.ConsumerGroupDescribe, 0, "Groups=$pattern")
	default:
		g.joined[member] = false
		g.step(member, kmsg.ConsumerGroupHeartbeat, 1, group, "MemberEpoch=-1")
	}
}
