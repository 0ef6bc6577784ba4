package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/protocol"
)

// Producers write to the first three topics, and groups read the first.
const (
	keptTopic      = "kept"
	compactedTopic = "compacted"
	expiringTopic  = "expiring"
	copiesTopic    = "copies"
	offsetsTopic   = "__consumer_offsets"

	copierGroup   = "copier"
	classicGroup  = "classic"
	consumerGroup = "consumer"
	shareGroup    = "share"

	// segmentBytes is small, so that faults meet rolls, retention and compaction.
	segmentBytes = "8192"
	// deliveryCountLimit is the highest there is: a record that reaches it is given up unseen.
	deliveryCountLimit = "25"
)

var (
	partitionCounts = map[string]int32{keptTopic: 3, compactedTopic: 2, expiringTopic: 2, copiesTopic: 2}
	inputs          = partitionsOf(keptTopic, compactedTopic, expiringTopic)
	allTopics       = []string{keptTopic, compactedTopic, expiringTopic, copiesTopic}
	// committers are the groups with no members, each named for the client that commits to it.
	committers = []string{"committer-1", "committer-2"}
)

func (w *Workload) internalTopics() []string {
	topics := []string{offsetsTopic, "__transaction_state", "__share_group_state"}
	if len(w.Registries) > 0 {
		topics = append(topics, protocol.SchemasTopic)
	}
	return topics
}

// Partitions returns the partitions that a workload writes to.
func Partitions() []history.Partition { return partitionsOf(allTopics...) }

func partitionsOf(topics ...string) (partitions []history.Partition) {
	for _, topic := range topics {
		for index := range partitionCounts[topic] {
			partitions = append(partitions, history.Partition{Topic: topic, Partition: index})
		}
	}
	return partitions
}

func (w *Workload) createTopics(ctx context.Context) error {
	for _, topic := range allTopics {
		configs := map[string]*string{"internal.segment.bytes": new(segmentBytes)}
		switch topic {
		case compactedTopic:
			configs["cleanup.policy"], configs["min.cleanable.dirty.ratio"] = new("compact"), new("0.01")
			if w.DeleteRetention > 0 {
				// A clock that is behind may begin the wait, and one that is ahead end it.
				configs["delete.retention.ms"] = new(milliseconds(w.DeleteRetention + 2*w.ClockSkew))
			}
			w.history.Topics[topic] = history.Topic{Compacted: true, DeleteRetention: w.DeleteRetention * 9 / 10}
		case expiringTopic:
			configs["retention.ms"] = new(milliseconds(w.Retention + w.ClockSkew))
			// Retention goes by the wall clock, in whole milliseconds, and the history does not.
			w.history.Topics[topic] = history.Topic{Retention: w.Retention * 9 / 10}
		}
		if _, err := w.admin.CreateTopic(ctx, partitionCounts[topic], -1, configs, topic); err != nil {
			return fmt.Errorf("creating topic %s: %w", topic, err)
		}
	}
	return nil
}

// shrinkSegments is for topics that the brokers have created. No broker setting goes as low.
func (w *Workload) shrinkSegments(ctx context.Context, topics []string) error {
	configs := []kadm.AlterConfig{{Name: "internal.segment.bytes", Value: new(segmentBytes)}}
	results, err := w.admin.AlterTopicConfigs(ctx, configs, topics...)
	for _, result := range results {
		err = errors.Join(err, result.Err)
	}
	return err
}

// checkMinISR makes sure that the topics have the minimum that the faults count on.
// AwaitInSync does the same for their replicas.
func (w *Workload) checkMinISR(ctx context.Context) error {
	topics, err := w.admin.DescribeTopicConfigs(ctx, slices.Concat(allTopics, w.internalTopics())...)
	for _, topic := range topics {
		if !slices.ContainsFunc(topic.Configs, func(c kadm.Config) bool {
			return c.Key == "min.insync.replicas" && c.MaybeValue() == strconv.Itoa(w.MinISR)
		}) {
			err = errors.Join(err, topic.Err, fmt.Errorf("topic %s does not have min.insync.replicas=%d", topic.Name, w.MinISR))
		}
	}
	return err
}

func (w *Workload) configureShareGroup(ctx context.Context) error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: shareGroup,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
			{Name: "share.auto.offset.reset", Value: new("earliest")},
			{Name: "share.isolation.level", Value: new("read_committed")},
			{Name: "share.delivery.count.limit", Value: new(deliveryCountLimit)},
		},
	}}
	response, err := request.RequestWith(ctx, w.client)
	if err == nil {
		err = kerr.ErrorForCode(response.Resources[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("configuring the share group: %w", err)
	}
	return nil
}

// AwaitInSync returns once every broker says that
// all brokers are live and every replica is in sync, and they agree on the leaders.
func (w *Workload) AwaitInSync(ctx context.Context) error {
	return w.Retry(ctx, func() error {
		var views []string
		for _, broker := range w.client.SeedBrokers() {
			response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, broker)
			if err != nil {
				return err
			}
			if len(response.Brokers) < len(w.addrs) {
				return fmt.Errorf("only %d brokers are live", len(response.Brokers))
			}
			view := map[history.Partition]int32{}
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					partition := history.Partition{Topic: *topic.Topic, Partition: p.Partition}
					if p.Leader < 0 || len(p.ISR) != w.Replicas || len(p.Replicas) != w.Replicas {
						return fmt.Errorf("%s has leader %d, replicas %v and ISR %v", partition, p.Leader, p.Replicas, p.ISR)
					}
					view[partition] = p.LeaderEpoch
				}
			}
			if views = append(views, fmt.Sprint(view)); views[0] != views[len(views)-1] {
				return fmt.Errorf("brokers disagree on the leader epochs: %v", views)
			}
		}
		return nil
	})
}

// Client returns a client for whoever makes the faults.
func (w *Workload) Client() *kgo.Client { return w.client }
