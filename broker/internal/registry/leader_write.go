package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	// reviewTimeout bounds the deciding that other writers wait for.
	reviewTimeout = 250 * time.Millisecond
	// batchBytes keeps the many tombstones of one change within the topic's max.message.bytes.
	batchBytes = 256 << 10
)

// localChange makes a change that another broker has forwarded.
func (r *Registry) localChange(ctx context.Context, f *forwarded) (answer, error) {
	ctx, cancel := context.WithTimeout(events.WithActor(ctx, f.Actor), requestTimeout)
	defer cancel()
	decision := catalog.NewDecision(f.Change, r.VisibleTo(&auth.Session{Principal: f.Principal, Host: f.Host}))
	current, plan, err := r.decide(ctx, decision)
	if err != nil {
		return answer{}, err
	}
	if len(plan.Records) == 0 {
		return answer{Result: plan.Result, Position: current.position}, nil
	}
	return r.commit(ctx, decision, current, plan)
}

// commit stores a plan that was decided on a snapshot. Slow comparisons are done by
// then, so if the log has moved on meanwhile, deciding again is quick as a rule.
func (r *Registry) commit(ctx context.Context, decision *catalog.Decision, decidedOn *snapshot, plan catalog.Plan) (answer, error) {
	if err := r.checkTopic(); err != nil {
		return answer{}, err
	}
	if err := r.checkNoOtherRegistry(ctx); err != nil {
		return answer{}, err
	}
	select {
	case r.appending <- struct{}{}:
		defer func() { <-r.appending }()
	case <-ctx.Done():
		return answer{}, errors.New("earlier changes are still being stored")
	}
	if latest := r.latest.Load(); latest != decidedOn {
		if latest == nil || latest.TopicID != decidedOn.TopicID {
			return answer{}, errLeaderChanged
		}
		review, cancel := context.WithTimeoutCause(ctx, reviewTimeout, errors.New("the subject keeps changing"))
		defer cancel()
		var err error
		if plan, err = decision.Decide(review, latest.State); err != nil || len(plan.Records) == 0 {
			return answer{Result: plan.Result, Position: latest.position}, err
		}
		decidedOn = latest
	}
	if limit := setting.KlammMaxSchemaBytes.Get(r.options.Settings()); decision.Adds() && decidedOn.Bytes() >= limit {
		return answer{}, catalog.Errorf(catalog.NotPermitted, "The registry's schemas may hold %d bytes of memory; delete some permanently, or raise %s",
			limit, setting.KlammMaxSchemaBytes)
	}
	end, err := r.append(ctx, decidedOn.position, plan.Records)
	r.record(ctx, decision.Change, plan.Result, err)
	if err != nil {
		return answer{}, err
	}
	_, _ = r.await(ctx, end) // the change stands, and the next append fails unless it has been applied
	return answer{Result: plan.Result, Position: end}, nil
}

// append writes records at a position, provided that the log ends there, and returns once they are committed.
func (r *Registry) append(ctx context.Context, at position, records []catalog.Record) (position, error) {
	partition, err := r.options.Replicas.Lookup(at.TopicID, 0)
	if err != nil {
		return at, err
	}
	var written replica.Written
	for begun := false; len(records) > 0; begun = true {
		var batch protocol.Builder
		for ; len(records) > 0 && batch.Size() < batchBytes; records = records[1:] {
			batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Key: records[0].Key, Value: records[0].Value})
		}
		written, err = partition.Append(replica.Write{Batch: batch.Finish(), AcksAll: true, LeaderEpoch: at.LeaderEpoch, ExpectedEnd: &at.Offset})
		switch {
		case err == nil:
			at.Offset = written.EndOffset
		case begun || errors.Is(err, kerr.KafkaStorageError):
			return at, fmt.Errorf("%w: %w", errUncertain, err)
		case errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge):
			return at, catalog.Errorf(catalog.SchemaTooLarge, "The schema is too large for the topic %s; raise its max.message.bytes: %v", protocol.SchemasTopic, err)
		case errors.Is(err, kerr.OffsetOutOfRange):
			return at, errors.New("it has records that are not committed yet, as in an open transaction, or someone else keeps writing to it")
		default:
			return at, err
		}
	}
	// The high watermark moves only while the ISR is large enough, however far that has shrunk since.
	if err := partition.AwaitCommit(ctx, written); err != nil && !errors.Is(err, kerr.NotEnoughReplicasAfterAppend) {
		return at, fmt.Errorf("%w: %w", errUncertain, err)
	}
	return at, nil
}

// checkTopic refuses to store schemas where they would expire, or where other registries would not look.
func (r *Registry) checkTopic() error {
	image := r.image()
	if topic := image.Topic(protocol.SchemasTopic); topic != nil && topic.ReadOnly() {
		if mirror := image.MirrorByID(topic.Mirroring.MirrorID); mirror != nil {
			return catalog.Errorf(catalog.NotPermitted, "The topic %s is a copy that mirror %s keeps. "+
				"Send changes to the source's registry, or promote the topic", topic.Name, mirror.Name)
		}
	}
	if topic := image.Topic(protocol.SchemasTopic); topic != nil && len(topic.Partitions) > 1 {
		return catalog.Errorf(catalog.StoreFailed, "The topic %s has %d partitions, and the registry needs it to have one", topic.Name, len(topic.Partitions))
	}
	configs := r.options.Settings().Topic(image.Configs(kmsg.ConfigResourceTypeTopic, protocol.SchemasTopic))
	if policy := setting.TopicCleanupPolicy.Get(configs); slices.Contains(policy, "delete") && leadershipIn(image).hasTopic() {
		return catalog.Errorf(catalog.StoreFailed, "The topic %s has cleanup.policy=%s, under which schemas would expire; set it to compact",
			protocol.SchemasTopic, strings.Join(policy, ","))
	}
	return nil
}

// checkNoOtherRegistry looks for the group in which Confluent's registries and
// Karapace elect their writer. That one would not wait for our records before it gave out an id.
func (r *Registry) checkNoOtherRegistry(ctx context.Context) error {
	offsets := r.image().Topic(protocol.ConsumerOffsetsTopic)
	if offsets == nil {
		return nil
	}
	group := setting.KlammRegistryGroup.Get(r.options.Settings())
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	found, err := r.ask(ctx, offsets.Partitions[coordinator.PartitionFor(group, int32(len(offsets.Partitions)))].Leader, question{MembersOf: &group})
	if err != nil {
		// Not wrapped, since it says nothing of what became of the change.
		return errors.New("the coordinator of the group " + group + " does not say whether another registry is running: " + err.Error())
	}
	if found.Members > 0 {
		return catalog.Errorf(catalog.NotPermitted, "Another schema registry is writing to %s: its group %q has members. "+
			"Send changes to that registry, or stop it", protocol.SchemasTopic, group)
	}
	return nil
}

func (r *Registry) localMembers(ctx context.Context, group string) (answer, error) {
	described, err := r.options.Coordinator.DescribeGroup(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return answer{}, nil
	}
	return answer{Members: len(described.Members)}, err
}
