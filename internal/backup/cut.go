package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

// cut is a moment of the cluster at which no transaction was committed in only some of its partitions.
type cut struct {
	*survey
	groups wire.Groups
}

var errChanged = errors.New("topics or coordinators kept changing, or the brokers took too long to answer while commits were held back")

// finish takes a cut, copies the logs up to it, and returns the manifest.
func (r *run) finish(ctx context.Context) (*archive.Manifest, error) {
	c, err := r.takeCut(ctx)
	if err == nil {
		err = r.follow(c.survey)
	}
	if err == nil {
		err = r.copy(ctx, everyPartition)
	}
	if err == nil {
		err = r.checkTails(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.manifest(c), nil
}

func (r *run) takeCut(ctx context.Context) (c cut, err error) {
	coordinators := leadersOf(r.latest.Topic(protocol.TransactionStateTopic))
	// A broker that has just answered is less likely than any other to keep everyone waiting.
	via := append(r.latest.dataLeaders(), AnyBroker)[0]
	hold := protocol.NewUUID()
	_, err = askEach[any](ctx, r.Cluster, coordinators, wire.Question{Step: wire.HoldCommits, Hold: hold})
	// The offsets come first, so that each is of records that the high watermarks then include.
	if err == nil {
		c.groups, err = r.readGroups(ctx)
	}
	if err == nil {
		c.survey, err = r.survey(ctx, via)
	}
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	released, releaseErr := askEach[[]int32](releasing, r.Cluster, coordinators, wire.Question{Step: wire.ReleaseCommits, Hold: hold})
	if err = cmp.Or(err, releaseErr); err != nil {
		return c, err
	}

	if c.Copying > 0 && !r.IgnoreSources {
		if err := r.cutSources(ctx, via, &c); err != nil {
			return c, err
		}
	}

	// A second look shows a topic that was created while the logs were read. It also gives _schemas
	// a later end than any other topic, so that no record names a schema which the backup lacks.
	after, err := r.survey(ctx, via)
	if err != nil {
		return c, err
	}
	var held []int32
	for _, partitions := range released {
		held = append(held, partitions...)
	}
	schemas := c.Topic(protocol.SchemasTopic)
	if c.Copying != after.Copying || checkEachOnce(held, after.Topic(protocol.TransactionStateTopic)) != nil ||
		schemas.ID != after.Topic(protocol.SchemasTopic).ID || checkEachOnce(c.groups.Partitions, c.Topic(protocol.ConsumerOffsetsTopic)) != nil {
		return c, errChanged
	}
	for index := range int32(len(schemas.Leaders)) {
		key := wire.Key{TopicID: schemas.ID, Partition: index}
		c.logs[key] = after.logs[key]
	}
	return c, nil
}

func (r *run) readGroups(ctx context.Context) (all wire.Groups, err error) {
	topic := r.latest.Topic(protocol.ConsumerOffsetsTopic)
	answers, err := askEach[wire.Groups](ctx, r.Cluster, leadersOf(topic), wire.Question{Step: wire.ReadGroups})
	for _, answer := range answers {
		all.Partitions, all.Groups = append(all.Partitions, answer.Partitions...), append(all.Groups, answer.Groups...)
	}
	return all, cmp.Or(err, checkEachOnce(all.Partitions, topic))
}

// checkEachOnce makes sure that exactly one coordinator has answered for each partition of a topic.
func checkEachOnce(answered []int32, topic wire.Topic) error {
	slices.Sort(answered)
	for index := range int32(len(topic.Leaders)) {
		if int(index) >= len(answered) || answered[index] > index {
			return errNoLeader(topic.Name, index)
		}
		if answered[index] < index {
			return errChanged
		}
	}
	if len(answered) > len(topic.Leaders) {
		return errChanged
	}
	return nil
}

// checkTails refuses the cut if the cleaner may have removed a record below it in favour of one above it.
func (r *run) checkTails(ctx context.Context) (err error) {
	var after *survey
	for key, p := range r.partitions {
		if !p.gaps {
			continue
		}
		if after == nil {
			if after, err = r.survey(ctx, AnyBroker); err != nil {
				return err
			}
		}
		if !p.latest.uncompactedUntil(after.logs[key]) || p.mayLackDeletions(after.logs[key]) {
			return fmt.Errorf("partition %s kept being compacted while its last records were copied", p.latest.name())
		}
	}
	return nil
}

func (r *run) manifest(c cut) *archive.Manifest {
	m := &archive.Manifest{ClusterID: c.ClusterID, Taken: c.began, NextProducerID: c.NextProducerID, Metadata: c.Metadata, LeftOut: c.LeftOut}
	for _, topic := range c.Topics {
		saved := archive.Topic{
			Name: topic.Name, ID: topic.ID, Replicated: topic.Replicated, DeleteRetentionMs: topic.DeleteRetentionMs,
			Partitions: make([]archive.Partition, len(topic.Leaders)),
		}
		for index := range saved.Partitions {
			if p := r.partitions[wire.Key{TopicID: topic.ID, Partition: int32(index)}]; p != nil {
				saved.Partitions[index] = p.Partition
			}
		}
		m.Topics = append(m.Topics, saved)
	}
	for _, group := range c.groups.Groups {
		if group.Offsets = r.withinRecords(group.Offsets); group.Share || len(group.Offsets) > 0 {
			m.Groups = append(m.Groups, group)
		}
	}
	slices.SortFunc(m.Groups, func(a, b archive.Group) int { return bytes.Compare(a.ID, b.ID) })
	return m
}

// withinRecords drops the offsets of partitions that are not copied. A client may commit any number,
// and one beyond the end would have the group skip the first records that the restored partition gets.
func (r *run) withinRecords(offsets []archive.Offset) (kept []archive.Offset) {
	for _, at := range offsets {
		p := r.partitions[wire.Key{TopicID: at.TopicID, Partition: at.Partition}]
		if p == nil {
			continue
		}
		if at.Offset > p.EndOffset || at.LeaderEpoch > p.LeaderEpoch {
			at.Offset, at.LeaderEpoch = min(at.Offset, p.EndOffset), -1
		}
		kept = append(kept, at)
	}
	return kept
}
