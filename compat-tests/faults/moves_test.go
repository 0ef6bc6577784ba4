package faults

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/internal/testkit/workload"
)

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

// cancelReassignment moves a third of all partitions and takes that back, three times. The
// new replicas have by then copied nothing, or some, or all. Where every broker has a
// replica, one is first taken away.
func (n *nemesis) cancelReassignment() (string, func()) {
	var cancelled int
	for range 3 {
		if n.load.Replicas == len(n.cluster) {
			n.reassign()
		}
		moves, _ := n.move(func(partition kadm.PartitionDetail) (target []int32) {
			if len(partition.Replicas) < n.load.Replicas || n.load.Replicas < len(n.cluster) && n.luck.IntN(3) == 0 {
				for _, node := range shuffled(n.luck, n.cluster)[:n.load.Replicas] {
					target = append(target, node.id)
				}
			}
			return target
		})
		n.wait(time.Millisecond << n.luck.IntN(9))
		for topic, partitions := range moves {
			for partition := range partitions {
				moves.CancelAssign(topic, partition)
			}
		}
		ctx, cancel := context.WithTimeout(n.t.Context(), n.load.Timeout/2)
		// One that has already ended is refused, and any may be while other faults are in force.
		results, _ := kadm.NewClient(n.load.Client()).AlterPartitionAssignments(ctx, moves)
		cancel()
		results.Each(func(result kadm.AlterPartitionAssignmentsResponse) {
			if result.Err == nil {
				cancelled++
			}
		})
	}
	return fmt.Sprint(cancelled, " cancelled"), n.restoreReplicas
}

// elect hands the leaderships round several times, faster than some leaders get a write.
func (n *nemesis) elect() (string, func()) {
	const rounds = 6
	for range rounds {
		_, err := n.move(func(partition kadm.PartitionDetail) []int32 {
			if len(partition.Replicas) != n.load.Replicas {
				return nil
			}
			return shuffled(n.luck, partition.Replicas)
		})
		ctx, cancel := context.WithTimeout(n.t.Context(), time.Second)
		if err == nil {
			_, err = kadm.NewClient(n.load.Client()).ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		}
		if cancel(); err != nil {
			return fmt.Sprint("error: ", err), func() {}
		}
		n.wait(300 * time.Millisecond)
	}
	return fmt.Sprint(rounds, " times"), func() {}
}

// churn writes enough metadata for a snapshot, which a controller that is away
// meanwhile must be sent, and which the next power cut must spare.
func (n *nemesis) churn() (string, func()) {
	const enough = 520
	end := time.Now().Add(8 * time.Second) // a busy machine needs several goes
	changes, admin := 0, kadm.NewClient(n.load.Client())
	for err := error(nil); changes < enough && err == nil && time.Now().Before(end); changes++ {
		ctx, cancel := context.WithTimeout(n.t.Context(), n.load.Timeout)
		change := kadm.AlterConfig{Name: "max.message.bytes", Value: new(fmt.Sprint(1<<20 + changes))}
		var results kadm.AlterConfigsResponses
		if results, err = admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{change}, workload.Partitions()[0].Topic); err == nil {
			err = results[0].Err
		}
		cancel()
	}
	return fmt.Sprint(changes, " changes"), func() {}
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
