package admin

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/protocol"
)

// Resolve returns a position's offset in each partition.
func Resolve(ctx context.Context, client *kgo.Client, position offsetreset.Position, partitions kadm.TopicsSet) (kadm.Offsets, error) {
	moves, err := position.Resolve(ctx, cluster{client}, listPartitions(partitions), nil)
	return newOffsets(moves), shortened(err)
}

// PlanReset plans a reset of what arguments of the form TOPIC[:PARTITION,...]
// name, or with none, of all that the group has committed.
func PlanReset(ctx context.Context, client *kgo.Client, listed kadm.ListedGroup, topics []string, to offsetreset.Position) (offsetreset.Plan, error) {
	partitions, err := Partitions(ctx, kadm.NewClient(client), topics)
	if err != nil {
		return offsetreset.Plan{}, err
	}
	plan, err := offsetreset.NewPlan(ctx, cluster{client}, offsetreset.Group{ID: listed.Group, Type: TypeOf(listed)}, listPartitions(partitions), to)
	return plan, shortened(err)
}

// PlanCopy is PlanReset with the offsets of another group for a position.
func PlanCopy(ctx context.Context, client *kgo.Client, listed kadm.ListedGroup, topics []string, source kadm.ListedGroup) (offsetreset.Plan, error) {
	partitions, err := Partitions(ctx, kadm.NewClient(client), topics)
	if err != nil {
		return offsetreset.Plan{}, err
	}
	plan, err := offsetreset.NewCopyPlan(ctx, cluster{client}, offsetreset.Group{ID: listed.Group, Type: TypeOf(listed)},
		listPartitions(partitions), offsetreset.Group{ID: source.Group, Type: TypeOf(source)})
	return plan, shortened(err)
}

// ExecuteReset carries a plan out.
func ExecuteReset(ctx context.Context, client *kgo.Client, plan offsetreset.Plan) error {
	return plan.Execute(ctx, cluster{client})
}

// cluster implements offsetreset.Cluster.
type cluster struct{ client *kgo.Client }

func (c cluster) ListLogs(ctx context.Context, partitions []protocol.TopicPartition, timestampMs int64) ([]offsetreset.Log, error) {
	var set kadm.TopicsSet
	for _, name := range partitions {
		set.Add(name.Topic, name.Partition)
	}
	logs := DescribeLogs(ctx, c.client, set)
	var timed listed
	if timestampMs != offsetreset.NoTime {
		timed = logs.list(ctx, c.client, timestampMs, readUncommitted)
	}
	found := make([]offsetreset.Log, len(partitions))
	for i, name := range partitions {
		logs[name].fail(timed[name].err)
		found[i] = offsetreset.Log{Log: logs[name].Log, AtTime: timed[name].offset, Err: logs[name].Err}
	}
	return found, nil
}

func (c cluster) GroupOffsets(ctx context.Context, group offsetreset.Group) (offsetreset.Offsets, error) {
	committed, err := Committed(ctx, kadm.NewClient(c.client), kadm.ListedGroup{Group: group.ID, GroupType: string(group.Type)})
	offsets := offsetreset.Offsets{}
	committed.Each(func(o kadm.Offset) { offsets[protocol.TopicPartition{Topic: o.Topic, Partition: o.Partition}] = o.At })
	return offsets, err
}

func (c cluster) CommitOffsets(ctx context.Context, group string, moves []offsetreset.Move) error {
	return kadm.NewClient(c.client).CommitAllOffsets(ctx, group, newOffsets(moves))
}

func (c cluster) AlterShareOffsets(ctx context.Context, group string, moves []offsetreset.Move) error {
	results, err := kadm.NewClient(c.client).AlterShareGroupOffsets(ctx, group, newOffsets(moves))
	return errors.Join(err, results.Error())
}

func listPartitions(set kadm.TopicsSet) (partitions []protocol.TopicPartition) {
	set.Each(func(topic string, partition int32) {
		partitions = append(partitions, protocol.TopicPartition{Topic: topic, Partition: partition})
	})
	return partitions
}

func newOffsets(moves []offsetreset.Move) (offsets kadm.Offsets) {
	for _, move := range moves {
		offsets.AddOffset(move.Topic, move.Partition, move.To, -1)
	}
	return offsets
}

// shortened names only the first few partitions that failed.
func shortened(err error) error {
	if failures, ok := errors.AsType[offsetreset.PartitionErrors](err); ok {
		return JoinFirst(failures)
	}
	return err
}
