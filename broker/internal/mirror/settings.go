package mirror

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/internal/setting"
)

// translator turns the settings of a source's topics into this cluster's.
type translator struct {
	broker *config.Settings
	// defaults is what a topic gets here if it sets nothing.
	defaults map[string]string
}

func newTranslator(broker *config.Settings) translator {
	t := translator{broker: broker, defaults: map[string]string{}}
	for _, entry := range broker.Topic(nil).Describe() {
		if entry.Value != nil {
			t.defaults[entry.Name] = *entry.Value
		}
	}
	return t
}

// translate returns what must be set for a topic to behave as in the source, and a remark on values that cannot be.
// It fails if that is one of [controller.RetentionSettings], since the topic might then lose what the source keeps.
func (t translator) translate(topic string, described []kmsg.DescribeConfigsResponseResourceConfig) (values map[string]string, remark string, err error) {
	inSource := map[string]kmsg.DescribeConfigsResponseResourceConfig{}
	for _, entry := range described {
		inSource[entry.Name] = entry
	}
	// Before Kafka 3.6 one key bounded a record's time in both directions.
	if difference, ok := inSource["message.timestamp.difference.max.ms"]; ok {
		for _, key := range []string{setting.TopicMessageTimestampBeforeMaxMs.Name, setting.TopicMessageTimestampAfterMaxMs.Name} {
			if _, ok := inSource[key]; !ok {
				inSource[key] = difference
			}
		}
	}

	values = map[string]string{}
	var refused []string
	for _, key := range controller.MirroredSettings {
		entry, listed := inSource[key]
		decidesRetention := slices.Contains(controller.RetentionSettings, key)
		switch {
		case listed && entry.Value == nil && decidesRetention:
			return nil, "", fmt.Errorf("the source hides its %s; set that on the topic there", key)
		case entry.Value == nil:
			continue
		}
		value := *entry.Value
		fallback, hasDefault := t.defaults[key]
		isOwn := entry.Source == kmsg.ConfigSourceDynamicTopicConfig
		if !decidesRetention && !isOwn && (value == fallback || !hasDefault && entry.Source == kmsg.ConfigSourceDefaultConfig) {
			continue
		}
		switch err := t.check(topic, key, value); {
		case err == nil:
			values[key] = value
		case decidesRetention:
			return nil, "", fmt.Errorf("a setting of the source cannot be set here: %w", err)
		default:
			refused = append(refused, err.Error())
		}
	}
	if len(refused) > 0 {
		remark = "a setting of the source is left out: " + strings.Join(refused, "; ")
	}
	return values, remark, nil
}

// check tries one value. The two compaction lags must fit each other, and not this cluster's default for the other.
func (t translator) check(topic, key, value string) error {
	return t.broker.Check(kmsg.ConfigResourceTypeTopic, topic, map[string]string{
		setting.TopicMinCompactionLagMs.Name: "0", setting.TopicMaxCompactionLagMs.Name: setting.MaxLong, key: value,
	})
}
