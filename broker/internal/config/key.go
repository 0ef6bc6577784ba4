package config

import (
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// key is one row of the table. Rows hold only constants, so the linker lays
// them out and they cost nothing at start-up.
type key struct {
	name string
	kind kmsg.ConfigType
	// standard is the default, unless the key is nullable.
	standard string
	// valid is a range (1..9, or 0.. with no upper end) or a choice (a|b).
	valid string
	// inherits names the broker key that gives a topic or group key its default.
	inherits string
	traits   traits
	doc      string
}

const (
	boolKind     = kmsg.ConfigTypeBoolean
	stringKind   = kmsg.ConfigTypeString
	intKind      = kmsg.ConfigTypeInt
	shortKind    = kmsg.ConfigTypeShort
	longKind     = kmsg.ConfigTypeLong
	doubleKind   = kmsg.ConfigTypeDouble
	listKind     = kmsg.ConfigTypeList
	classKind    = kmsg.ConfigTypeClass
	passwordKind = kmsg.ConfigTypePassword

	maxInt  = "2147483647"
	maxLong = "9223372036854775807"
)

// traits say how a key behaves. One that is neither inert nor refused is honoured.
type traits uint16

const (
	// inert keys are checked and shown, and have no meaning here.
	inert traits = 1 << iota
	// refused keys ask for something that Klamm does not do, and that it would be
	// unsafe to ignore or that clients would miss. They may only have their
	// default, or a value that specialChecks admits.
	refused
	// nullable keys have no default.
	nullable
	// hidden keys are described only once they are set.
	hidden
	// untyped keys are unknown to Kafka's own table, so it describes them as secrets.
	untyped
	// required keys have no default in Kafka, so Klamm's is not listed as a synonym.
	required
	// anyCase keys ignore case in their choice of values.
	anyCase
	// clusterWide keys can be altered while running, for one broker or for all.
	clusterWide
	// perBroker keys can be altered while running, for one broker.
	perBroker
	// perListener keys can be altered while running, for one listener of one broker.
	perListener

	dynamic = clusterWide | perBroker | perListener
)

func (k *key) is(t traits) bool { return k.traits&t != 0 }

// scope is the keys of one kind of resource.
type scope struct {
	noun string
	// source is how DescribeConfigs labels a value set on the resource itself.
	source kmsg.ConfigSource
	keys   func() map[string]*key
}

var (
	brokerScope = &scope{"broker", kmsg.ConfigSourceDynamicBrokerConfig,
		index(clusterKeys, networkKeys, securityKeys, logKeys, coordinatorKeys, inertKeys, extraKeys)}
	topicScope         = &scope{"topic", kmsg.ConfigSourceDynamicTopicConfig, index(topicKeys)}
	groupScope         = &scope{"group", kmsg.ConfigSourceGroupConfig, index(groupKeys)}
	clientMetricsScope = &scope{"client metrics", kmsg.ConfigSourceClientMetricsConfig, index(clientMetricsKeys)}
)

func index(tables ...[]key) func() map[string]*key {
	return sync.OnceValue(func() map[string]*key {
		size := 0
		for _, table := range tables {
			size += len(table)
		}
		keys := make(map[string]*key, size)
		for _, table := range tables {
			for i := range table {
				keys[table[i].name] = &table[i]
			}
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
