package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// createTopics creates those topics that do not exist, and returns once every node knows them.
func createTopics(ctx context.Context, nodes []*node, topics []config.InitialTopic) error {
	if len(topics) == 0 || !nodes[0].self.Broker {
		return nil
	}
	for {
		image := nodes[0].cluster.Image()
		awaited, err := askForTopics(ctx, nodes[0], image, topics)
		if err != nil {
			return err
		}
		if awaited == "" {
			break
		}
		nodes[0].logger.Info().Str("topic", awaited).Msg("waiting for enough brokers to create a topic")
		if _, err := nodes[0].cluster.Await(ctx, func(later *metadata.Image) bool { return later != image }); err != nil {
			return fmt.Errorf("waiting for enough brokers to create topic %q: %w", awaited, err)
		}
	}
	return awaitAgreement(ctx, nodes)
}

// awaitAgreement returns once every node knows what the first does.
func awaitAgreement(ctx context.Context, nodes []*node) error {
	index := nodes[0].cluster.Image().Index()
	for _, n := range nodes {
		if _, err := n.cluster.Await(ctx, func(image *metadata.Image) bool { return image.Index() >= index }); err != nil {
			return err
		}
	}
	return nil
}

// askForTopics names a topic that needs more replicas than there are brokers
// yet, if it can count on the other listed voters to bring them.
func askForTopics(ctx context.Context, n *node, image *metadata.Image, topics []config.InitialTopic) (awaited string, err error) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	for _, topic := range topics {
		repeated := slices.ContainsFunc(request.Topics, func(t kmsg.CreateTopicsRequestTopic) bool { return t.Topic == topic.Name })
		if !repeated && image.Topic(topic.Name) == nil {
			request.Topics = append(request.Topics, requestFor(topic))
		}
	}
	if len(request.Topics) == 0 {
		return "", nil
	}
	response, err := n.cluster.Ask(ctx, request)
	if err != nil {
		return "", fmt.Errorf("creating topics: %w", err)
	}
	for _, result := range response.(*kmsg.CreateTopicsResponse).Topics {
		switch err := kerr.TypedErrorForCode(result.ErrorCode); {
		case err == nil, err == kerr.TopicAlreadyExists:
		case err == kerr.InvalidReplicationFactor && len(image.Brokers()) < len(n.self.Voters):
			awaited = result.Topic
		default:
			return "", fmt.Errorf("cannot create topic %q: %s", result.Topic, *cmp.Or(result.ErrorMessage, &err.Description))
		}
	}
	return awaited, nil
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
