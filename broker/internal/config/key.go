package config

import (
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
)

// key is a row of the table, with the methods that check its values.
type key setting.Row

func (k *key) is(t setting.Traits) bool { return k.Traits&t != 0 }

// scope is the keys of one kind of resource.
type scope struct {
	noun string
	// source is how DescribeConfigs labels a value set on the resource itself.
	source kmsg.ConfigSource
	keys   func() map[string]*key
}

var (
	brokerScope        = &scope{"broker", kmsg.ConfigSourceDynamicBrokerConfig, index(setting.BrokerRows)}
	topicScope         = &scope{"topic", kmsg.ConfigSourceDynamicTopicConfig, index(setting.TopicRows)}
	groupScope         = &scope{"group", kmsg.ConfigSourceGroupConfig, index(setting.GroupRows)}
	clientMetricsScope = &scope{"client metrics", kmsg.ConfigSourceClientMetricsConfig, index(setting.ClientMetricsRows)}
)

func index(table func() []*setting.Row) func() map[string]*key {
	return sync.OnceValue(func() map[string]*key {
		rows := table()
		keys := make(map[string]*key, len(rows))
		for _, row := range rows {
			keys[row.Name] = (*key)(row)
		}
		return keys
	})
}

const listenerPrefix = "listener.name."

// find returns the row for a name, or nil. A broker key may be prefixed with
// listener.name.<listener>. and then with <mechanism>.
func (s *scope) find(name string) *key {
	keys := s.keys()
	if k := keys[name]; k != nil || s != brokerScope {
		return k
	}
	rest, ok := strings.CutPrefix(name, listenerPrefix)
	// Environment variables turn the underscores of a listener's name into
	// dots, so the prefix may have any number of parts.
	for ok {
		if _, rest, ok = strings.Cut(rest, "."); ok && keys[rest] != nil {
			return keys[rest]
		}
	}
	return nil
}

// unit is a key that holds a time, and the milliseconds in one of its units.
type unit struct {
	name   string
	millis int64
}

// fallbacks lists, for a broker key with no default, the keys that stand in for it.
var fallbacks = map[string][]unit{
	"log.retention.ms":      {{"log.retention.minutes", 60_000}, {"log.retention.hours", 3_600_000}},
	"log.roll.ms":           {{"log.roll.hours", 3_600_000}},
	"log.roll.jitter.ms":    {{"log.roll.jitter.hours", 3_600_000}},
	"log.flush.interval.ms": {{"log.flush.scheduler.interval.ms", 1}},
}
