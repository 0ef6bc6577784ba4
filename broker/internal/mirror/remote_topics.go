package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// topicsPerRequest bounds what a source describes, or the controller decides, at once.
const topicsPerRequest = 200

// survey is what one broker of the source says of its cluster.
type survey struct {
	clusterID string
	brokers   []kmsg.MetadataResponseBroker
	// topics holds those that the mirror selects, without their settings.
	topics map[string]controller.SourceTopic
}

func (r *remote) survey(ctx context.Context) (survey, error) {
	response, err := r.metadata(ctx, r.client, nil)
	if err != nil {
		return survey{}, err
	}
	found := survey{clusterID: *response.ClusterID, brokers: response.Brokers, topics: map[string]controller.SourceTopic{}}
	for _, topic := range response.Topics {
		if topic.Topic != nil && !topic.IsInternal && len(topic.Partitions) > 0 && r.selects(*topic.Topic) {
			found.topics[*topic.Topic] = sourceTopic(topic)
		}
	}
	return found, nil
}

func sourceTopic(topic kmsg.MetadataResponseTopic) controller.SourceTopic {
	return controller.SourceTopic{Name: *topic.Topic, ID: topic.TopicID, Partitions: int32(len(topic.Partitions))}
}

// metadata describes some topics, or for nil all. It fails if another cluster has taken over the source's address.
func (r *remote) metadata(ctx context.Context, from kmsg.Requestor, topics []string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	for _, name := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := ask[*kmsg.MetadataResponse](ctx, from, request)
	switch expected := r.mirror.SourceClusterID; {
	case err != nil:
		return nil, err
	case response.ClusterID == nil || *response.ClusterID == "":
		return nil, errors.New("the source does not tell its cluster id")
	case expected != "" && *response.ClusterID != expected:
		return nil, fmt.Errorf("the cluster there is %.60q, and the mirror's source is %q", *response.ClusterID, expected)
	}
	return response, nil
}

// reachBrokers fails if none of the addresses that the source advertises leads to it.
func (r *remote) reachBrokers(ctx context.Context, found survey) error {
	err := errors.New("it lists no brokers")
	outcomes := make(chan error, len(found.brokers))
	for _, broker := range found.brokers {
		go func() {
			request := kmsg.NewPtrMetadataRequest()
			request.Topics = []kmsg.MetadataRequestTopic{}
			response, err := ask[*kmsg.MetadataResponse](ctx, r.client.Broker(int(broker.NodeID)), request)
			if err == nil && (response.ClusterID == nil || *response.ClusterID != found.clusterID) {
				err = errors.New("from here that is another cluster")
			}
			if err != nil {
				err = fmt.Errorf("it advertises its broker %d as %.200s:%d, which must be reachable too: %w", broker.NodeID, broker.Host, broker.Port, err)
			}
			outcomes <- err
		}()
	}
	for range found.brokers {
		if err = <-outcomes; err == nil {
			break
		}
	}
	return err
}

// continues reports whether a source's topic is the one that a local topic is a copy of.
func continues(source controller.SourceTopic, local *metadata.Topic) bool {
	id := local.Mirroring.SourceID
	return (id.IsZero() || source.ID.IsZero() || id == source.ID) && int(source.Partitions) >= len(local.Partitions)
}

// fates says, by name, why topics that a survey lacks cannot go on. Since that is final, every
// broker must agree: a single one may be behind on metadata. hidden lists those that may only be out of sight.
func (r *remote) fates(ctx context.Context, found survey, topics map[string]*metadata.Topic) (reasons map[string]string, hidden []string, err error) {
	var names []string
	for name := range topics {
		names = append(names, name)
	}
	reasons, votes := map[string]string{}, map[string]int{}
	for _, broker := range found.brokers {
		response, err := r.metadata(ctx, r.client.Broker(int(broker.NodeID)), names)
		if err != nil {
			return nil, nil, err
		}
		for _, topic := range response.Topics {
			if topic.Topic == nil || topics[*topic.Topic] == nil {
				continue
			}
			switch name := *topic.Topic; {
			case topic.ErrorCode == kerr.TopicAuthorizationFailed.Code:
				hidden = append(hidden, name)
			case topic.ErrorCode == kerr.UnknownTopicOrPartition.Code:
				reasons[name], votes[name] = "the topic has been deleted in the source", votes[name]+1
			case topic.ErrorCode == 0 && !continues(sourceTopic(topic), topics[name]):
				reasons[name], votes[name] = "the topic has been deleted and created again in the source", votes[name]+1
			}
		}
	}
	for name, count := range votes {
		if count < len(found.brokers) {
			delete(reasons, name)
		}
	}
	return reasons, hidden, nil
}

// settings returns the settings in force for each topic, or why the source does not tell them.
func (r *remote) settings(ctx context.Context, topics []string) (map[string][]kmsg.DescribeConfigsResponseResourceConfig, map[string]error, error) {
	settings, refusals := map[string][]kmsg.DescribeConfigsResponseResourceConfig{}, map[string]error{}
	for batch := range slices.Chunk(topics, topicsPerRequest) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		for _, name := range batch {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
		}
		response, err := ask[*kmsg.DescribeConfigsResponse](ctx, r.client, request)
		if err != nil {
			return nil, nil, err
		}
		for _, resource := range response.Resources {
			switch err := kerr.ErrorForCode(resource.ErrorCode); {
			case errors.Is(err, kerr.TopicAuthorizationFailed):
				refusals[resource.ResourceName] = errors.New("the mirror's user lacks DescribeConfigs on it in the source")
			case err != nil:
				refusals[resource.ResourceName] = fmt.Errorf("the source does not tell its settings: %w", err)
			default:
				settings[resource.ResourceName] = resource.Configs
			}
		}
	}
	return settings, refusals, nil
}

// lacks reports whether the source says that it has no such topic that the mirror could copy.
func (r *remote) lacks(ctx context.Context, topic string) bool {
	response, err := r.metadata(ctx, r.client, []string{topic})
	return err == nil && len(response.Topics) == 1 &&
		slices.Contains([]int16{kerr.UnknownTopicOrPartition.Code, kerr.TopicAuthorizationFailed.Code}, response.Topics[0].ErrorCode)
}
