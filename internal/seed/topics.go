package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/registryclient"
)

// topic has zero counts where the file leaves them to the broker.
type topic struct {
	place
	name                     string
	partitions               int32
	replicas                 int16
	partitionsAt, replicasAt place
	settings                 []setting
	records                  []record
	encodings                map[registryclient.Part]encoding
}

// target is what a topic is to be, as far as its records depend on it.
type target struct {
	exists     bool
	partitions int32
	// settings are those that will be in effect, as far as the broker tells.
	settings map[string]string
}

func (t target) maxBatchBytes() int {
	const kafkaDefault = 1<<20 + 12
	limit, _ := strconv.Atoi(t.settings["max.message.bytes"])
	return cmp.Or(limit, kafkaDefault)
}

// brokerKeys names the defaults of the topic settings that a target is asked for.
var brokerKeys = map[string]string{"message.max.bytes": "max.message.bytes", "log.cleanup.policy": "cleanup.policy"}

func (p *Plan) planTopics(ctx context.Context) error {
	var found mistakes
	for _, t := range p.file.topics {
		goal := target{settings: map[string]string{}}
		current, err := p.cluster.metadata(ctx, t.name)
		switch _, answered := errors.AsType[*kerr.Error](err); {
		case err == nil:
			err = p.planExistingTopic(ctx, t, current, &goal)
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			err = p.planNewTopic(ctx, t, &goal)
		case answered:
			err = t.errorf("topic %s: %w", t.name, err)
		default:
			return err
		}
		found.add(err)
		for _, s := range t.settings {
			goal.settings[s.key] = s.value
		}
		p.targets[t.name] = goal
	}
	return found.err()
}

// inherit lays the file's defaults for all brokers over those of a target.
func (p *Plan) inherit(goal *target) {
	for _, s := range p.file.settings {
		if key, matters := brokerKeys[s.key]; matters {
			goal.settings[key] = s.value
		}
	}
}

func (p *Plan) planNewTopic(ctx context.Context, t topic, goal *target) error {
	check := func(settings []setting) error {
		_, err := p.cluster.create(ctx, t, settings, true)
		return err
	}
	checked, err := p.cluster.create(ctx, t, t.settings, true)
	switch {
	case errors.Is(err, kerr.TopicAlreadyExists):
		// Another apply has just made it, and this broker may not have heard yet.
		var current *kmsg.MetadataResponseTopic
		if err := p.cluster.retry(ctx, func() (err error) { current, err = p.cluster.metadata(ctx, t.name); return err }); err != nil {
			return t.errorf("topic %s: %w", t.name, err)
		}
		return p.planExistingTopic(ctx, t, current, goal)
	case err != nil && len(t.settings) > 0 && check(nil) == nil:
		return blame(t.settings, err, check)
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return t.replicasAt.errorf("topic %s cannot be created: %w", t.name, err)
	case err != nil:
		return t.partitionsAt.errorf("topic %s cannot be created: %w", t.name, err)
	}
	goal.partitions = cmp.Or(t.partitions, max(checked.NumPartitions, 1))
	for _, config := range checked.Configs {
		if config.Value != nil {
			goal.settings[config.Name] = *config.Value
		}
	}
	p.inherit(goal)
	details := []string{count(int(goal.partitions), "partition")}
	if t.replicas > 0 {
		details = append(details, count(int(t.replicas), "replica"))
	}
	for _, s := range t.settings {
		details = append(details, s.String())
	}
	p.show(Create, "topic", t.name, strings.Join(details, ", "))
	p.later(func(ctx context.Context) error {
		_, err := p.cluster.create(ctx, t, t.settings, false)
		if errors.Is(err, kerr.TopicAlreadyExists) {
			return p.adopt(ctx, t)
		} else if err != nil {
			return t.errorf("creating topic %s: %w", t.name, err)
		}
		return nil
	})
	return nil
}

// adopt brings a topic to the file that another apply, or a client, has created since the plan was made.
func (p *Plan) adopt(ctx context.Context, t topic) error {
	return p.cluster.retry(ctx, func() error {
		current, err := p.cluster.metadata(ctx, t.name)
		if err != nil {
			return t.errorf("topic %s: %w", t.name, err)
		}
		rest := &Plan{file: p.file, cluster: p.cluster}
		if err := rest.planExistingTopic(ctx, t, current, &target{settings: map[string]string{}}); err != nil {
			return err
		}
		return rest.Apply(ctx)
	})
}

func (p *Plan) planExistingTopic(ctx context.Context, t topic, current *kmsg.MetadataResponseTopic, goal *target) error {
	partitions := int32(len(current.Partitions))
	goal.exists, goal.partitions = true, max(partitions, t.partitions)
	if t.partitions > 0 && t.partitions < partitions {
		return t.partitionsAt.errorf("topic %s has %d partitions, and a topic cannot go down to %d", t.name, partitions, t.partitions)
	}
	other := func(partition kmsg.MetadataResponseTopicPartition) bool {
		return len(partition.Replicas) != int(t.replicas)
	}
	if at := slices.IndexFunc(current.Partitions, other); t.replicas > 0 && at >= 0 {
		return t.replicasAt.errorf("topic %s has %s, not %d; only a reassignment changes that", t.name, count(len(current.Partitions[at].Replicas), "replica"), t.replicas)
	}
	var details []string
	if t.partitions > partitions {
		if err := p.cluster.grow(ctx, t, true); err != nil {
			return err
		}
		details = append(details, fmt.Sprintf("from %d to %d partitions", partitions, t.partitions))
		p.later(func(ctx context.Context) error { return p.cluster.grow(ctx, t, false) })
	}
	if len(t.settings)+len(t.records) > 0 {
		of := resource{kmsg.ConfigResourceTypeTopic, t.name}
		var described map[string]kmsg.DescribeConfigsResponseResourceConfig
		if err := p.cluster.retry(ctx, func() (err error) { described, err = p.cluster.describe(ctx, of); return err }); err != nil {
			return t.errorf("reading the settings of topic %s: %w", t.name, err)
		}
		p.inherit(goal)
		for key, config := range described {
			if _, inherited := goal.settings[key]; config.Value != nil && (!inherited || config.Source == kmsg.ConfigSourceDynamicTopicConfig) {
				goal.settings[key] = *config.Value
			}
		}
		changed, err := p.planAlteration(ctx, of, t.settings, described)
		if err != nil {
			return err
		}
		for _, s := range changed {
			detail := s.String()
			if old := described[s.key].Value; old != nil && *old != s.value && !s.secret() {
				detail += " (was " + *old + ")"
			}
			details = append(details, detail)
		}
	}
	if len(details) == 0 {
		p.show(Keep, "topic", t.name, count(int(partitions), "partition"))
	} else {
		p.show(Change, "topic", t.name, strings.Join(details, ", "))
	}
	return nil
}

func (c Cluster) create(ctx context.Context, t topic, settings []setting, validateOnly bool) (*kmsg.CreateTopicsResponseTopic, error) {
	const brokerDefault = -1
	asked := kmsg.CreateTopicsRequestTopic{Topic: t.name, NumPartitions: cmp.Or(t.partitions, brokerDefault), ReplicationFactor: cmp.Or(t.replicas, brokerDefault)}
	for _, s := range settings {
		asked.Configs = append(asked.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: s.key, Value: &s.value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.ValidateOnly = append(request.Topics, asked), validateOnly
	response, err := ask[*kmsg.CreateTopicsResponse](ctx, c, AnyBroker, request)
	if err != nil {
		return nil, err
	}
	result, err := only(response.Topics)
	if err != nil {
		return nil, err
	}
	return result, errorOf(result.ErrorCode, result.ErrorMessage)
}

func (c Cluster) grow(ctx context.Context, t topic, validateOnly bool) error {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics, request.ValidateOnly = []kmsg.CreatePartitionsRequestTopic{{Topic: t.name, Count: t.partitions}}, validateOnly
	response, err := ask[*kmsg.CreatePartitionsResponse](ctx, c, AnyBroker, request)
	var result *kmsg.CreatePartitionsResponseTopic
	if err == nil {
		result, err = only(response.Topics)
	}
	if err == nil {
		err = errorOf(result.ErrorCode, result.ErrorMessage)
	}
	if errors.Is(err, kerr.InvalidPartitions) {
		if now, _ := c.metadata(ctx, t.name); now != nil && len(now.Partitions) == int(t.partitions) {
			return nil // another apply has added them
		}
	}
	if err != nil {
		return t.partitionsAt.errorf("topic %s cannot grow to %d partitions: %w", t.name, t.partitions, err)
	}
	return nil
}

func count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}
