package config

import (
	"strconv"

	"github.com/klamm/klamm/internal/setting"
)

// TopicSettings are a topic's overrides over a broker's defaults.
type TopicSettings struct{ values *Settings }

// Topic returns the settings of a topic with these overrides.
func (s *Settings) Topic(overrides map[string]string) TopicSettings {
	return TopicSettings{s.resource(topicScope, overrides)}
}

// Lookup implements [setting.Values].
func (t TopicSettings) Lookup(ref setting.Ref[setting.Topic]) (text string, set bool) {
	if ref == setting.TopicSegmentBytes.Ref && setting.TopicInternalSegmentBytes.IsSet(t) {
		ref = setting.TopicInternalSegmentBytes.Ref
	}
	return t.values.resolve((*key)(ref.Row))
}

// Describe lists every topic key by name.
func (t TopicSettings) Describe() []Entry { return t.values.Describe() }

// GroupSettings are a group's overrides, held within a broker's bounds, over its defaults.
type GroupSettings struct{ values *Settings }

// Group returns the settings of a group with these overrides.
func (s *Settings) Group(overrides map[string]string) GroupSettings {
	group := s.resource(groupScope, overrides)
	for name, v := range group.own {
		if least, most, ok := s.groupBounds(name); ok {
			number, _ := strconv.ParseInt(v.text, 10, 64)
			v.text = strconv.FormatInt(min(max(number, least), most), 10)
			group.own[name] = v
		}
	}
	return GroupSettings{group}
}

// Lookup implements [setting.Values].
func (g GroupSettings) Lookup(ref setting.Ref[setting.Group]) (text string, set bool) {
	return g.values.resolve((*key)(ref.Row))
}

// Describe lists every group key by name.
func (g GroupSettings) Describe() []Entry { return g.values.Describe() }

// DescribeClientMetrics lists the settings of a subscription to clients' metrics, none of which has an effect.
func (s *Settings) DescribeClientMetrics(overrides map[string]string) []Entry {
	return s.resource(clientMetricsScope, overrides).Describe()
}

func (s *Settings) resource(scope *scope, overrides map[string]string) *Settings {
	return &Settings{scope: scope, own: scope.usable(overrides), broker: s, node: s.node}
}
