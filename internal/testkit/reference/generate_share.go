package reference

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// queued is what the generator knows of the group $queue, which reads $q.
type queued struct {
	end int
	// The rest is by worker: the epoch of its session, and the offsets that its last fetch was the first to get.
	epoch, first, last [2]int
}

func (g *generator) beginShareGroups() {
	g.line("given AlterShareGroupOffsets GroupID=$queue Topic=$q StartOffset=0")
}

// shareGroup has a member of a share group take its next step. Who gets what is
// fixed for a member that is alone, and for members that each read one partition.
func (g *generator) shareGroup() {
	member, group, topics, differs := g.pick("sam", "sue", "sid"), "GroupID=$crowd", g.pick("$p", "$q", "$q,$none"), settling
	mistake := g.rarely(6, "MemberEpoch=2", "MemberEpoch=99")
	switch g.IntN(4) {
	case 0:
		member, group, topics = "sol", "GroupID=$solo", g.topics()
	case 1:
		member, group, topics, mistake = "sal", "GroupID=$reset", g.topics(), ""
		differs = "differs share-reset MemberEpoch? HeartbeatIntervalMillis?"
	}
	heartbeat := func(words ...string) {
		g.step(member, kmsg.ShareGroupHeartbeat, 0, append(append([]string{group, "MemberID=" + member}, words...), differs)...)
	}
	switch move := g.IntN(10); {
	case move == 0 || !g.joined[member] && move < 8:
		g.joined[member] = true
		heartbeat("MemberEpoch=0", "SubscribedTopicNames="+topics)
	case move < 6:
		if mistake == "MemberEpoch=2" { // may be the epoch before
			differs = "differs share-repeat Assignment? HeartbeatIntervalMillis?"
		}
		heartbeat(mistake, g.rarely(2, "SubscribedTopicNames="+topics, "SubscribedTopicNames="+topics, "SubscribedTopicNames=empty"))
	case move < 9:
		g.joined[member] = false
		heartbeat("MemberEpoch=-1")
	default:
		g.step("", kmsg.ShareGroupDescribe, 0, "GroupIDs=$solo,$crowd,$modern")
	}
}

// shareOffsets has an operator look at a share group's offsets or change them.
func (g *generator) shareOffsets() {
	switch g.IntN(4) {
	case 0:
		g.step("", kmsg.AlterShareGroupOffsets, 0, "GroupID=$reset", g.pick("Topic="+g.topic(), "Topic=$a Partition=1"), "StartOffset=0")
	case 1:
		g.step("", kmsg.DeleteShareGroupOffsets, 0, "GroupID=$reset Topic="+g.topic())
	default:
		g.step("", kmsg.DescribeShareGroupOffsets, 0, "Groups.GroupID=$reset", g.pick("Topics=null", "Topic="+g.topic()+" Partitions=0,1"))
	}
}

// queue has one of two workers acquire records or acknowledge some. A fetch follows
// a write and waits for it, since Kafka may otherwise answer before it has looked.
func (g *generator) queue() {
	q, worker := &g.queued, g.IntN(2)
	name := fmt.Sprint("worker", worker)
	session := fmt.Sprintf("GroupID=$queue MemberID=%s ShareSessionEpoch=%d TopicID=$q Partition=0", name, q.epoch[worker])
	if q.epoch[worker]++; q.epoch[worker] == 1 || g.oneIn(2) {
		count := 1 + g.IntN(4)
		g.line("given Produce Topic=$q", "Records=("+g.batch(count)+")")
		g.step(name, kmsg.ShareFetch, 0, "MinBytes=1 MaxWaitMillis=50000", session)
		q.first[worker], q.last[worker] = q.end, q.end+count-1
		q.end += count
		return
	}
	first, last := q.first[worker], q.last[worker]
	if g.oneIn(3) { // perhaps another's, or done with, or yet to be written
		first = g.IntN(q.end + 1)
		last = first + g.IntN(3)
	} else if g.oneIn(2) {
		last = first + g.IntN(last-first+1)
		q.first[worker] = min(last+1, q.last[worker])
	}
	verdicts := g.pick("1", "2", "2", "3")
	if g.oneIn(3) {
		for range last - first {
			verdicts += "," + g.pick("1", "2", "3")
		}
	}
	g.step(name, kmsg.ShareAcknowledge, 0, session, fmt.Sprintf("FirstOffset=%d LastOffset=%d AcknowledgeTypes=%s", first, last, verdicts))
}
