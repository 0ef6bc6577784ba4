package reference

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// classicGroup has one of the classic groups' members take its next step, in turn or out of it.
func (g *generator) classicGroup() {
	index := g.IntN(len(g.members))
	group := fmt.Sprintf("Group=$g%d", index)
	join := func() {
		g.step(g.members[index], kmsg.JoinGroup, 7, group, longSessions, "Name="+g.pick("range", "range", "sticky"), "Metadata=subscription("+g.topic()+")")
	}
	member := g.members[index]
	if member == "" {
		g.joins++
		g.members[index] = fmt.Sprint("member", g.joins)
		join()
		return
	}
	mistake := g.rarely(6, "Generation=@+1", "Generation=@-1", "MemberID=ghost")
	switch g.IntN(7) {
	case 0:
		join()
	case 1, 2, 3:
		g.step(member, kmsg.SyncGroup, 0, group, mistake, "GroupAssignment.MemberID=@", "MemberAssignment="+g.pick("some", "other"))
	case 4, 5:
		g.step(member, kmsg.Heartbeat, 0, group, mistake)
	default:
		g.step(member, kmsg.LeaveGroup, 0, group)
		g.members[index] = ""
	}
}

func (g *generator) commit() {
	index := g.IntN(len(g.members))
	g.step(g.pick(g.members[index], g.members[index], ""), kmsg.OffsetCommit, 0, fmt.Sprintf("Group=$g%d", index),
		g.partition(), fmt.Sprint("Offset=", g.offset()), g.rarely(2, "Metadata=note", "LeaderEpoch=0"))
}
