package seeding

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/metadata"
)

func (s *Seeded) restoreMetadata(ctx context.Context) error {
	broker, err := client{s.options.Brokers}.any()
	if err != nil {
		return err
	}
	if err := s.awaitAgreement(ctx); err != nil {
		return err
	}
	for _, restore := range []func(context.Context, *api.Handler) error{s.restoreTopics, s.restoreSettings, s.restoreQuotas, s.restoreACLs, s.restoreUsers, removeTokens} {
		if err := restore(ctx, broker); err != nil {
			return err
		}
	}
	return s.awaitAgreement(ctx)
}

// decide has the controller answer a request, and returns the first error among the results that codes lists.
func decide[Response kmsg.Response](ctx context.Context, broker *api.Handler, request kmsg.Request, codes func(Response, func(int16))) error {
	request.SetVersion(api.MaxVersion(kmsg.Key(request.Key())))
	response, err := broker.Forwarder.Ask(ctx, request)
	if err != nil {
		return err
	}
	codes(response.(Response), func(code int16) {
		if err == nil && code != 0 {
			err = fmt.Errorf("%s: %w", kmsg.NameForKey(request.Key()), kerr.ErrorForCode(code))
		}
	})
	return err
}

// restoreTopics makes a seeded topic anew only if it is gone or has another shape, since a topic cannot lose partitions.
func (s *Seeded) restoreTopics(ctx context.Context, broker *api.Handler) error {
	now := broker.Metadata.Image()
	deletion, creation := kmsg.NewPtrDeleteTopicsRequest(), kmsg.NewPtrCreateTopicsRequest()
	var later []*metadata.Topic
	for topic := range now.Topics() {
		if !isOwn(topic) && s.image.Topic(topic.Name) == nil {
			later = append(later, topic)
		}
	}
	doomed := broker.Hidden.Hide(later)
	for seeded := range s.image.Topics() {
		current := now.Topic(seeded.Name)
		if isOwn(seeded) || current != nil && slices.EqualFunc(current.Partitions, seeded.Partitions, func(a, b *metadata.Partition) bool { return len(a.Replicas) == len(b.Replicas) }) {
			continue
		}
		if current != nil {
			doomed = append(doomed, current)
		}
		creation.Topics = append(creation.Topics, kmsg.CreateTopicsRequestTopic{
			Topic: seeded.Name, NumPartitions: int32(len(seeded.Partitions)), ReplicationFactor: int16(len(seeded.Partitions[0].Replicas)),
		})
	}
	for _, topic := range doomed {
		deletion.Topics = append(deletion.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: topic.ID})
	}
	if len(doomed) > 0 {
		if err := decide(ctx, broker, deletion, func(r *kmsg.DeleteTopicsResponse, code func(int16)) {
			for _, result := range r.Topics {
				code(result.ErrorCode)
			}
		}); err != nil {
			return err
		}
	}
	if len(creation.Topics) == 0 {
		return nil
	}
	return decide(ctx, broker, creation, func(r *kmsg.CreateTopicsResponse, code func(int16)) {
		for _, result := range r.Topics {
			if result.ErrorCode == kerr.TopicAlreadyExists.Code {
				// A connected client has created it on first use, so the step is repeated.
				result.ErrorCode = kerr.UnknownTopicID.Code
			}
			code(result.ErrorCode)
		}
	})
}

// restoreSettings leaves a hidden topic its own, for the clients that still use it.
func (s *Seeded) restoreSettings(ctx context.Context, broker *api.Handler) error {
	now, request := broker.Metadata.Image(), kmsg.NewPtrAlterConfigsRequest()
	for _, kind := range []kmsg.ConfigResourceType{kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigResourceTypeClientMetrics} {
		names := slices.AppendSeq(slices.Collect(now.ConfigResources(kind)), s.image.ConfigResources(kind))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			seeded := s.image.Configs(kind, name)
			if topic := s.image.Topic(name); maps.Equal(seeded, now.Configs(kind, name)) || kind == kmsg.ConfigResourceTypeTopic && (topic == nil || isOwn(topic)) {
				continue
			}
			resource := kmsg.AlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
			for key, value := range seeded {
				resource.Configs = append(resource.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: key, Value: &value})
			}
			request.Resources = append(request.Resources, resource)
		}
	}
	if len(request.Resources) == 0 {
		return nil
	}
	return decide(ctx, broker, request, func(r *kmsg.AlterConfigsResponse, code func(int16)) {
		for _, result := range r.Resources {
			code(result.ErrorCode)
		}
	})
}
