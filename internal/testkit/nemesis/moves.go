package nemesis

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
func (n *Nemesis) reassign() (string, func()) {
	size := min(n.Load.Replicas, len(n.Cluster)-1)
	if size < 3 && n.wiped {
		return "", nil
	}
	n.shrunk = n.shrunk || size < 3
	moves, err := n.move(func(kadm.PartitionDetail) (target []int32) {
		if n.Luck.IntN(3) == 0 {
			for _, broker := range Shuffled(n.Luck, n.Cluster)[:size] {
				target = append(target, broker.ID())
			}
		}
		return target
	})
	return fmt.Sprint(moves, ", error: ", err), n.restoreReplicas
}

// cancelReassignment moves a third of all partitions and takes that back, three times. The
// new replicas have by then copied nothing, or some, or all. Where every broker has a
// replica, one is first taken away.
func (n *Nemesis) cancelReassignment() (string, func()) {
	var cancelled int
	for range 3 {
		if n.Load.Replicas == len(n.Cluster) {
			if _, heal := n.reassign(); heal == nil {
				return "", nil
			}
		}
		moves, _ := n.move(func(partition kadm.PartitionDetail) (target []int32) {
			if len(partition.Replicas) < n.Load.Replicas || n.Load.Replicas < len(n.Cluster) && n.Luck.IntN(3) == 0 {
				for _, broker := range Shuffled(n.Luck, n.Cluster)[:n.Load.Replicas] {
					target = append(target, broker.ID())
				}
			}
			return target
		})
		n.Wait(time.Millisecond << n.Luck.IntN(9))
		for topic, partitions := range moves {
			for partition := range partitions {
				moves.CancelAssign(topic, partition)
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), n.Load.Timeout/2)
		// One that has already ended is refused, and any may be while other faults are in force.
		results, _ := kadm.NewClient(n.Load.Client()).AlterPartitionAssignments(ctx, moves)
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
func (n *Nemesis) elect() (string, func()) {
	const rounds = 6
	for range rounds {
		_, err := n.move(func(partition kadm.PartitionDetail) []int32 {
			if len(partition.Replicas) != n.Load.Replicas {
				return nil
			}
			return Shuffled(n.Luck, partition.Replicas)
		})
		ctx, cancel := context.WithTimeout(context.Background(), n.plan.stretched(time.Second))
		if err == nil {
			_, err = kadm.NewClient(n.Load.Client()).ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		}
		if cancel(); err != nil {
			return fmt.Sprint("error: ", err), func() {}
		}
		n.Wait(300 * time.Millisecond)
	}
	return fmt.Sprint(rounds, " times"), func() {}
}

// Churn writes enough metadata for a snapshot, which a controller that is away
// meanwhile must be sent, and which the next power cut must spare.
func (n *Nemesis) Churn() (string, func()) {
	const enough = 520
	end := time.Now().Add(n.plan.stretched(8 * time.Second)) // a busy machine needs several goes
	changes, admin := 0, kadm.NewClient(n.Load.Client())
	for err := error(nil); changes < enough && err == nil && time.Now().Before(end); changes++ {
		ctx, cancel := context.WithTimeout(context.Background(), n.Load.Timeout)
		// No log gets this many records, and a mirror leaves the setting to its own cluster.
		change := kadm.AlterConfig{Name: "flush.messages", Value: new(fmt.Sprint(1<<20 + changes))}
		var results kadm.AlterConfigsResponses
		if results, err = admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{change}, workload.Partitions()[0].Topic); err == nil {
			err = results[0].Err
		}
		cancel()
	}
	return fmt.Sprint(changes, " changes"), func() {}
}

func (n *Nemesis) restoreReplicas() {
	moves, err := n.move(func(partition kadm.PartitionDetail) []int32 {
		target := slices.Clone(partition.Replicas)
		if len(target) >= n.Load.Replicas {
			return nil
		}
		for _, broker := range n.Cluster {
			if !slices.Contains(target, broker.ID()) {
				target = append(target, broker.ID())
			}
		}
		return target
	})
	if len(moves) > 0 {
		n.Note("restoring %v, error: %v", moves, err)
	}
}

// move may fail, or not know how it went, while other faults are in force.
func (n *Nemesis) move(target func(kadm.PartitionDetail) []int32) (moves kadm.AlterPartitionAssignmentsReq, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), n.Load.Timeout/2)
	defer cancel()
	admin := kadm.NewClient(n.Load.Client())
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
