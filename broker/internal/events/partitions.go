package events

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

const (
	// maxListed bounds the partitions that one event spells out.
	maxListed = 10
	// maxTopicEvents bounds one decision's events of a kind that nobody has asked for.
	// Past it, as when a broker with many topics stops, one event stands for them all.
	maxTopicEvents = 5
)

// Listing counts partitions, and spells out the first few. Its zero value is empty.
type Listing struct {
	count  int
	listed []string
}

// Add counts a partition. change says what has become of it, and may be nil.
func (l *Listing) Add(topic string, partition int32, change any) {
	if l.count++; l.count > maxListed {
		return
	}
	text := topic + "-" + strconv.Itoa(int(partition))
	if change != nil {
		text += ": " + fmt.Sprint(change)
	}
	l.listed = append(l.listed, text)
}

// Len returns how many partitions have been counted.
func (l *Listing) Len() int { return l.count }

// Details returns the fields partitions and changes.
func (l *Listing) Details() Details {
	changes := strings.Join(l.listed, "; ")
	if l.count > len(l.listed) {
		changes += "; …"
	}
	return Details{"partitions": strconv.Itoa(l.count), "changes": changes}
}

// partitionChanges is what a decision has done, of one kind, to the partitions of one topic.
type partitionChanges struct {
	kind  Kind
	topic string
	Listing
}

// transition is put into words only if it is listed.
type transition struct{ from, to any }

func (t transition) String() string { return fmt.Sprintf("%v -> %v", t.from, t.to) }

func (n *narrator) partition(r *metadata.PartitionRecord) {
	oldTopic, topic := n.Old.TopicByID(r.TopicID), n.New.TopicByID(r.TopicID)
	if oldTopic == nil || topic == nil {
		return
	}
	old, now := oldTopic.Partition(r.Index), topic.Partition(r.Index)
	if old == nil {
		if n.first("partitions:" + topic.Name) {
			n.add(PartitionsAdded, "topic:"+topic.Name, Details{"old": strconv.Itoa(len(oldTopic.Partitions)), "new": strconv.Itoa(len(topic.Partitions))})
		}
		return
	}
	if r.PartitionEpoch != now.PartitionEpoch {
		return // a later record replaces it
	}
	note := func(kind Kind, from, to any) {
		n.changesOf(kind, topic.Name).Add(topic.Name, r.Index, transition{from, to})
	}

	_, reassigning := n.Request.(*kmsg.AlterPartitionAssignmentsRequest)
	origin, target := without(old.Replicas, old.Adding), without(now.Replicas, now.Removing)
	retargeted := !slices.Equal(without(old.Replicas, old.Removing), target)
	if reassigning && old.Reassigning() && !now.Reassigning() && len(target) == len(origin) && len(without(target, origin)) == 0 {
		note(ReassignmentCancelled, without(old.Replicas, old.Removing), target)
	} else {
		if retargeted {
			note(ReassignmentStarted, origin, target)
		}
		if (retargeted || old.Reassigning()) && !now.Reassigning() {
			note(ReassignmentCompleted, origin, target)
		}
	}

	if len(without(old.ISR, now.ISR)) > 0 {
		note(ISRShrank, old.ISR, now.ISR)
	}
	if len(without(now.ISR, old.ISR)) > 0 {
		note(ISRExpanded, old.ISR, now.ISR)
	}

	switch _, electing := n.Request.(*kmsg.ElectLeadersRequest); {
	case old.Leader == now.Leader:
	case now.Leader == metadata.NoLeader:
		note(LeaderLost, old.Leader, now.Leader)
	case electing:
		note(LeaderElected, old.Leader, now.Leader)
	default:
		note(LeaderChanged, old.Leader, now.Leader)
	}
}

func without(brokers, excluded []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(brokers), func(id int32) bool { return slices.Contains(excluded, id) })
}

func (n *narrator) changesOf(kind Kind, topic string) *partitionChanges {
	key := [2]string{string(kind), topic}
	at, known := n.placeOf[key]
	if !known {
		if at = len(n.partitions); at == 0 {
			n.placeOf = map[[2]string]int{}
		}
		n.placeOf[key], n.partitions = at, append(n.partitions, partitionChanges{kind: kind, topic: topic})
	}
	return &n.partitions[at]
}

// partitionEvents adds an event for each kind and topic, or one for a kind that has too many topics.
func (n *narrator) partitionEvents() {
	topics, all := map[Kind]int{}, map[Kind]*Listing{}
	for _, changes := range n.partitions {
		if topics[changes.kind]++; all[changes.kind] == nil {
			all[changes.kind] = new(Listing)
		}
		sum := all[changes.kind]
		sum.count, sum.listed = sum.count+changes.count, append(sum.listed, changes.listed[:min(len(changes.listed), maxListed-len(sum.listed))]...)
	}
	for _, changes := range n.partitions {
		kind := changes.kind
		asked := n.Actor != Actor{} && kind.row().class == moves
		if asked || topics[kind] <= maxTopicEvents {
			details := changes.Details()
			details["reason"] = n.Reason
			n.add(kind, "topic:"+changes.topic, details)
		} else if n.first(string(kind)) {
			details := all[kind].Details()
			details["topics"], details["reason"] = strconv.Itoa(topics[kind]), n.Reason
			n.add(kind, Cluster, details)
		}
	}
}
