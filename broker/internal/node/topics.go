package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// postponed is a topic that the cluster cannot create yet.
type postponed struct {
	config.InitialTopic
	cause error
	// unanswered tells a controller that was away from one that had too few brokers.
	unanswered bool
}

// createTopics creates the topics that do not exist, of those required and of
// klamm.topics, and returns once every node knows them. One that needs brokers
// which have yet to start is left to the background: they may be waiting for
// this one to be healthy.
func createTopics(ctx context.Context, nodes []*node, required []config.InitialTopic) error {
	first := nodes[0]
	topics := slices.Concat(required, first.static.InitialTopics())
	if len(topics) == 0 || !first.self.Broker {
		return nil
	}
	image := first.cluster.Publisher.Image()
	reportDifferences(first, image, topics)
	waiting, err := askForTopics(ctx, first, image, topics)
	if err != nil {
		return err
	}
	whole := foundsCluster(first, len(nodes))
	for _, topic := range waiting {
		if whole && slices.ContainsFunc(required, func(r config.InitialTopic) bool { return r.Name == topic.Name }) {
			return fmt.Errorf("cannot create topic %q: %w", topic.Name, topic.cause)
		}
		first.logger.Warn().Str("topic", topic.Name).Err(topic.cause).Msg("cannot create a topic yet, and will once the cluster allows")
	}
	if len(waiting) > 0 {
		first.tasks.Go(func() {
			if err := createPostponed(first.running, first, image, waiting); err != nil && first.running.Err() == nil {
				first.logger.Error().Err(err).Msg("gave up creating the topics of the settings")
			}
		})
	}
	return awaitAgreement(ctx, nodes)
}

// foundsCluster reports whether the process of a node, with so many nodes, has all the controllers.
func foundsCluster(n *node, size int) bool {
	return size > 1 || n.self.Controller && len(n.self.Voters) <= 1 && len(n.self.BootstrapServers) <= 1
}

// reportDifferences warns of each entry that an existing topic, or an earlier entry, keeps from taking effect.
func reportDifferences(n *node, image *metadata.Image, topics []config.InitialTopic) {
	first := map[string]config.InitialTopic{}
	for _, asked := range topics {
		held, repeated := first[asked.Name]
		if existing := image.Topic(asked.Name); existing != nil {
			held = config.InitialTopic{
				Partitions: int32(len(existing.Partitions)), Replicas: int16(len(existing.Partitions[0].Replicas)),
				Settings: image.Configs(kmsg.ConfigResourceTypeTopic, asked.Name),
			}
		} else if !repeated {
			first[asked.Name] = asked
			continue
		}
		if differences := asked.Differences(held, n.settings()); len(differences) > 0 {
			n.logger.Warn().Str("topic", asked.Name).Msgf("the topic stays as it is, with %s; klamm apply can add partitions and change settings", strings.Join(differences, ", and "))
		}
	}
}

// createPostponed asks again whenever the brokers differ from those last seen.
func createPostponed(ctx context.Context, n *node, seen *metadata.Image, waiting []postponed) (err error) {
	for len(waiting) > 0 {
		unanswered := waiting[0].unanswered
		if unanswered && !watch.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
		brokers := seen.Brokers()
		seen, err = n.cluster.Publisher.Await(ctx, func(image *metadata.Image) bool { return unanswered || !slices.Equal(image.Brokers(), brokers) })
		if err != nil {
			return err
		}
		var topics []config.InitialTopic
		for _, topic := range waiting {
			topics = append(topics, topic.InitialTopic)
		}
		if waiting, err = askForTopics(ctx, n, seen, topics); err != nil {
			return err
		}
	}
	return nil
}

// askForTopics fails only on a topic that no wait can mend.
func askForTopics(ctx context.Context, n *node, image *metadata.Image, topics []config.InitialTopic) (waiting []postponed, err error) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	asked := map[string]config.InitialTopic{}
	for _, topic := range topics {
		if _, repeated := asked[topic.Name]; !repeated && image.Topic(topic.Name) == nil {
			asked[topic.Name] = topic
			request.Topics = append(request.Topics, requestFor(topic))
		}
	}
	if len(asked) == 0 {
		return nil, nil
	}
	response, err := n.cluster.Forwarder.Ask(ctx, request)
	if err != nil {
		for _, topic := range request.Topics {
			waiting = append(waiting, postponed{asked[topic.Topic], err, true})
		}
		return waiting, cmp.Or(context.Cause(ctx), n.cluster.Err())
	}
	for _, result := range response.(*kmsg.CreateTopicsResponse).Topics {
		code := kerr.TypedErrorForCode(result.ErrorCode)
		if code == nil || code == kerr.TopicAlreadyExists {
			continue
		}
		topic, cause := asked[result.Topic], errors.New(*cmp.Or(result.ErrorMessage, &code.Description))
		if code != kerr.InvalidReplicationFactor || topic.Replicas < -1 {
			return nil, fmt.Errorf("cannot create topic %q: %w", topic.Name, cause)
		}
		waiting = append(waiting, postponed{topic, cause, false})
	}
	return waiting, nil
}

func requestFor(topic config.InitialTopic) kmsg.CreateTopicsRequestTopic {
	const brokerDefault = -1
	request := kmsg.NewCreateTopicsRequestTopic()
	request.Topic = topic.Name
	request.NumPartitions, request.ReplicationFactor = cmp.Or(topic.Partitions, brokerDefault), cmp.Or(topic.Replicas, brokerDefault)
	for key, value := range topic.Settings {
		request.Configs = append(request.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return request
}
