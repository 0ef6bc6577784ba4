package groupwait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// otherBrokersTimeout bounds a thorough look, in which a broker that is down must not hold the wait up.
const otherBrokersTimeout = 500 * time.Millisecond

// partition is a partition as the cluster's metadata has it.
type partition struct {
	protocol.TopicPartition
	topicID             [16]byte
	leader, leaderEpoch int32
	internal            bool
}

// partitionsOf returns, in order, all partitions of the topics that a group subscribes to or has commits in.
// Consumers that assign themselves do not say which they have, so those with no commit yet count too.
func (w *waiter) partitionsOf(ctx context.Context, g *group, commits offsets, thorough bool) ([]partition, error) {
	named := maps.Clone(g.subscribed)
	for name := range commits {
		named[name.Topic] = true
	}
	var partitions []partition
	var err error
	if len(named) > 0 {
		partitions, err = w.metadata(ctx, slices.Collect(maps.Keys(named)), thorough)
	}
	if err != nil || len(g.patterns) == 0 {
		return partitions, err
	}
	var patterns []*regexp.Regexp
	for text := range g.patterns {
		pattern, err := regexp.Compile("^(?:" + text + ")$") // coordinators use RE2 too
		if err != nil {
			return nil, fmt.Errorf("its subscription cannot be read: %w", err)
		}
		patterns = append(patterns, pattern)
	}
	all, err := w.metadata(ctx, nil, thorough)
	for _, p := range all {
		if !named[p.Topic] && !p.internal && slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(p.Topic) }) {
			partitions = append(partitions, p)
		}
	}
	return partitions, err
}

// metadata returns, in order, the partitions of those topics that exist, or with no topics, of all.
func (w *waiter) metadata(ctx context.Context, topics []string, everyBroker bool) ([]partition, error) {
	newRequest := func() *kmsg.MetadataRequest {
		request := &kmsg.MetadataRequest{}
		for _, topic := range topics {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
		}
		return request
	}
	first, err := ask[*kmsg.MetadataResponse](ctx, w, AnyBroker, 12, newRequest())
	if err != nil {
		return nil, err
	}
	known := map[protocol.TopicPartition]partition{}
	if err := addPartitions(known, first); err != nil {
		return nil, err
	}
	if everyBroker && len(first.Brokers) > 1 {
		others, cancel := context.WithTimeout(ctx, otherBrokersTimeout)
		defer cancel()
		answers := make(chan *kmsg.MetadataResponse)
		for _, broker := range first.Brokers {
			go func() {
				answer, err := ask[*kmsg.MetadataResponse](others, w, broker.NodeID, 12, newRequest())
				if err != nil {
					answer = &kmsg.MetadataResponse{}
				}
				answers <- answer
			}()
		}
		for range first.Brokers {
			err = cmp.Or(err, addPartitions(known, <-answers))
		}
	}
	return slices.SortedFunc(maps.Values(known), func(a, b partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	}), cmp.Or(err, ctx.Err())
}

func addPartitions(known map[protocol.TopicPartition]partition, response *kmsg.MetadataResponse) error {
	for _, topic := range response.Topics {
		err := kerr.ErrorForCode(topic.ErrorCode)
		if topic.Topic == nil || isGone(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("topic %.300q: %w", *topic.Topic, err)
		}
		for _, p := range topic.Partitions {
			name := protocol.TopicPartition{Topic: *topic.Topic, Partition: p.Partition}
			if other, seen := known[name]; !seen || p.LeaderEpoch > other.leaderEpoch {
				known[name] = partition{name, topic.TopicID, p.Leader, p.LeaderEpoch, topic.IsInternal}
			}
		}
	}
	return nil
}

// isGone reports whether an error is that of a topic that does not exist, and so has no records.
func isGone(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.InvalidTopicException)
}
