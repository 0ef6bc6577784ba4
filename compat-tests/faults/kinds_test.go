package faults

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fault is one kind. Its make returns what it hit, and a nil heal if it cannot be made now.
type fault struct {
	name string
	make func(*nemesis) (what string, heal func())
}

var everyFault = []fault{
	{"kill", (*nemesis).kill},
	{"kill-several", (*nemesis).killSeveral},
	{"stop", (*nemesis).stop},
	{"pause", (*nemesis).pause},
	{"cut", (*nemesis).cut},
	{"cut", (*nemesis).cut},
	{"wipe", (*nemesis).wipe},
	{"fill", (*nemesis).fill},
	{"partition", (*nemesis).partition},
	{"partition-controller", (*nemesis).partitionController},
	{"partition-one-way", (*nemesis).partitionOneWay},
	{"partition-port", (*nemesis).partitionPort},
	{"lose-replies", (*nemesis).loseReplies},
	{"reassign", (*nemesis).reassign},
}

// victim returns a broker with no fault in its process or disk, or nil. One time
// in three it is the active controller.
func (n *nemesis) victim() *node {
	free := shuffled(n.luck, n.cluster.without(n.busy...))
	if len(free) == 0 {
		return nil
	}
	if n.luck.IntN(3) == 0 {
		if controller := n.controller(); slices.Contains(free, controller) {
			return controller
		}
	}
	return free[0]
}

// controller returns the active one, or the first if there seems to be none.
func (n *nemesis) controller() *node {
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Second)
	defer cancel()
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response, err := request.RequestWith(ctx, n.load.Client())
	if err != nil || len(response.Topics) == 0 {
		return n.cluster[0]
	}
	return n.cluster[max(response.Topics[0].Partitions[0].LeaderID, 1)-1]
}

// crash kills a broker, half of the time as it is about to sync a file.
func (n *nemesis) crash(victim *node) {
	if n.luck.IntN(2) == 0 {
		caught, killed := make(chan struct{}), make(chan struct{})
		defer close(killed)
		n.wait(10 * time.Millisecond)
		victim.disk.trap.Store(new(func() { close(caught); <-killed }))
		defer victim.disk.trap.Store(nil)
		select {
		case <-caught:
		case <-time.After(time.Second):
		}
	}
	victim.kill()
}

func (n *nemesis) kill() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.mayCrash(false, victim) {
		return "", nil
	}
	n.crash(victim)
	return victim.String(), victim.start
}

// killSeveral takes a majority, and often all.
func (n *nemesis) killSeveral() (string, func()) {
	size := len(n.cluster)
	victims := shuffled(n.luck, n.cluster)[:size-n.luck.IntN(size-size/2)]
	if !n.mayCrash(false, victims...) {
		return "", nil
	}
	for _, victim := range victims {
		victim.kill()
	}
	return fmt.Sprint(victims), victims.start
}

func (n *nemesis) stop() (string, func()) {
	// One that was only just started may not yet be listening for signals.
	time.Sleep(time.Second)
	victim := n.victim()
	if victim == nil {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	await := victim.terminate()
	return victim.String(), func() {
		await()
		victim.start()
	}
}

func (n *nemesis) pause() (string, func()) {
	victim := n.victim()
	if victim == nil {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	victim.signal(syscall.SIGSTOP)
	return victim.String(), func() { victim.signal(syscall.SIGCONT) }
}

// cut is a power cut. Half of the time the broker is back before it is missed.
func (n *nemesis) cut() (string, func()) {
	victim := n.victim()
	if victim == nil || !n.mayCrash(true, victim) {
		return "", nil
	}
	n.crash(victim)
	before := victim.disk.usedBytes()
	if n.luck.IntN(3) == 0 {
		victim.disk.writeBack(n.luck)
	}
	victim.disk.cutPower()
	return n.restartSoon(victim, fmt.Sprintf("%v, from %d bytes to %d", victim, before, victim.disk.usedBytes()))
}

// wipe takes one disk at a time, since it also takes a controller's vote.
func (n *nemesis) wipe() (string, func()) {
	victim := n.victim()
	if victim == nil || n.wiped || !n.mayCrash(true, victim) {
		return "", nil
	}
	n.wiped = true
	victim.kill()
	victim.disk.wipe()
	return n.restartSoon(victim, victim.String())
}

func (n *nemesis) restartSoon(victim *node, what string) (string, func()) {
	if n.luck.IntN(2) == 0 {
		return what, victim.start
	}
	victim.start()
	return what + ", started at once", func() {}
}

func (n *nemesis) fill() (string, func()) {
	// One that is still starting would rightly give up.
	time.Sleep(time.Second)
	victim := n.victim()
	if victim == nil {
		return "", nil
	}
	n.busy = append(n.busy, victim)
	return victim.String(), victim.disk.fill()
}

func (n *nemesis) drop(matches ...string) (heal func()) {
	n.tables++
	return drop(n.t, fmt.Sprint("fault", n.tables), matches...)
}

// sides splits the brokers into a minority and the rest.
func (n *nemesis) sides() (few, many cluster) {
	all, size := shuffled(n.luck, n.cluster), 1+n.luck.IntN(len(n.cluster)/2)
	return all[:size], all[size:]
}

// separate leaves the clients in reach of both sides.
func (n *nemesis) separate(few, many cluster) (string, func()) {
	return fmt.Sprint(few, " from ", many), n.drop(packets(few, many), packets(many, few))
}

// partition sometimes leaves a broker that can reach both sides.
func (n *nemesis) partition() (string, func()) {
	few, many := n.sides()
	return n.separate(few, many[n.luck.IntN(2):])
}

func (n *nemesis) partitionController() (string, func()) {
	controller := n.controller()
	return n.separate(cluster{controller}, n.cluster.without(controller))
}

// partitionOneWay drops either the packets of one side, or the connections that it makes.
func (n *nemesis) partitionOneWay() (string, func()) {
	from, to := n.sides()
	if n.luck.IntN(2) == 0 {
		from, to = to, from
	}
	if n.luck.IntN(2) == 0 {
		return fmt.Sprint("packets from ", from, " to ", to), n.drop(packets(from, to))
	}
	return fmt.Sprint("connections from ", from, " to ", to), n.drop(append(connections(from, to, clientPort), connections(from, to, controllerPort)...)...)
}

// partitionPort cuts replication and spares the controllers, or the other way round.
func (n *nemesis) partitionPort() (string, func()) {
	few, many := n.sides()
	port := []int{clientPort, controllerPort}[n.luck.IntN(2)]
	return fmt.Sprint(port, " between ", few, " and ", many), n.drop(append(connections(few, many, port), connections(many, few, port)...)...)
}

// loseReplies lets a broker carry out what clients ask, and never tell them.
func (n *nemesis) loseReplies() (string, func()) {
	victim := shuffled(n.luck, n.cluster)[0]
	return victim.String(), n.drop(victim.replies())
}

// reassign moves a third of all partitions, internal ones too. Where every
// broker has a replica it takes one away, for restoreReplicas to put back.
func (n *nemesis) reassign() (string, func()) {
	size := min(n.load.Replicas, len(n.cluster)-1)
	moves, err := n.move(func(kadm.PartitionDetail) (target []int32) {
		if n.luck.IntN(3) == 0 {
			for _, node := range shuffled(n.luck, n.cluster)[:size] {
				target = append(target, node.id)
			}
		}
		return target
	})
	return fmt.Sprint(moves, ", error: ", err), n.restoreReplicas
}

func (n *nemesis) restoreReplicas() {
	moves, err := n.move(func(partition kadm.PartitionDetail) []int32 {
		target := slices.Clone(partition.Replicas)
		if len(target) >= n.load.Replicas {
			return nil
		}
		for _, node := range n.cluster {
			if !slices.Contains(target, node.id) {
				target = append(target, node.id)
			}
		}
		return target
	})
	if len(moves) > 0 {
		n.note("restoring %v, error: %v", moves, err)
	}
}

// move may fail, or not know how it went, while other faults are in force.
func (n *nemesis) move(target func(kadm.PartitionDetail) []int32) (moves kadm.AlterPartitionAssignmentsReq, err error) {
	ctx, cancel := context.WithTimeout(n.t.Context(), n.load.Timeout/2)
	defer cancel()
	admin := kadm.NewClient(n.load.Client())
	topics, err := admin.ListTopicsWithInternal(ctx)
	for _, topic := range topics.Sorted() {
		for _, partition := range topic.Partitions.Sorted() {
			if replicas := target(partition); replicas != nil {
				moves.Assign(topic.Topic, partition.Partition, replicas)
			}
		}
	}
	if len(moves) > 0 {
		_, err = admin.AlterPartitionAssignments(ctx, moves)
	}
	return moves, err
}
