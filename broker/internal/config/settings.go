package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/jvm"
)

// Settings is an immutable, valid set of values for a broker, a topic or a
// group. The getters take Kafka's name for a key and follow its synonyms
// (log.retention.ms falls back on .minutes, then .hours). They cost a few map
// look-ups, so a hot path copies what it needs when the settings change. A name
// that is not in the table is a bug, and panics. A key with no value reads as zero.
type Settings struct {
	scope *scope
	// own holds the dynamic values of this broker, topic or group.
	own map[string]value
	// broker gives a topic or a group its defaults.
	broker *Settings

	clusterWide, static map[string]value
	// prefixes are tried in order before a key's bare name.
	prefixes []string
	node     *Node
	system   jvm.Properties
}

// WithDynamic lays the cluster-wide and then this broker's own dynamic values
// over the static ones.
func (s *Settings) WithDynamic(clusterWide, thisBroker map[string]string) *Settings {
	next := *s
	next.clusterWide = brokerScope.usable(clusterWide)
	next.own = brokerScope.usable(thisBroker)
	return &next
}

// Topic returns a topic's settings: its overrides over this broker's defaults.
func (s *Settings) Topic(overrides map[string]string) *Settings {
	return s.resource(topicScope, overrides)
}

// Group returns a group's settings: its overrides, held within this broker's
// bounds, over this broker's defaults.
func (s *Settings) Group(overrides map[string]string) *Settings {
	group := s.resource(groupScope, overrides)
	for name, v := range group.own {
		if least, most, ok := s.groupBounds(name); ok {
			number, _ := strconv.ParseInt(v.text, 10, 64)
			v.text = strconv.FormatInt(min(max(number, least), most), 10)
			group.own[name] = v
		}
	}
	return group
}

// ClientMetrics returns the settings of a subscription to clients' metrics.
func (s *Settings) ClientMetrics(overrides map[string]string) *Settings {
	return s.resource(clientMetricsScope, overrides)
}

func (s *Settings) resource(scope *scope, overrides map[string]string) *Settings {
	return &Settings{scope: scope, own: scope.usable(overrides), broker: s, node: s.node}
}

// usable parses dynamic values. They were checked when they were stored, but
// perhaps by another release, so one that is invalid now is passed over.
func (s *scope) usable(raw map[string]string) map[string]value {
	if len(raw) == 0 {
		return nil
	}
	values := make(map[string]value, len(raw))
	for name, text := range raw {
		k := s.find(name)
		if k == nil {
			if s == brokerScope {
				values[name] = value{raw: text, text: text}
			}
		} else if parsed, err := k.parse(text); err == nil {
			values[name] = value{raw: text, text: parsed}
		}
	}
	return values
}

// ForListener returns broker settings in which listener.name.<name>.<key>, and
// before it listener.name.<name>.<mechanism>.<key>, stands for <key>.
func (s *Settings) ForListener(name, mechanism string) *Settings {
	prefix := listenerPrefix + strings.ToLower(name) + "."
	next := *s
	next.prefixes = []string{prefix}
	if mechanism != "" {
		next.prefixes = []string{prefix + strings.ToLower(mechanism) + ".", prefix}
	}
	return &next
}

func (s *Settings) key(name string) *key {
	k := s.scope.keys()[name]
	if k == nil {
		panic("config: no " + s.scope.noun + " key is named " + name)
	}
	return k
}

// exact returns the value given for exactly this name.
func (s *Settings) exact(name string) (value, bool) {
	if v, ok := s.own[name]; ok {
		return v, true
	}
	if v, ok := s.clusterWide[name]; ok {
		return v, true
	}
	v, ok := s.static[name]
	return v, ok
}

// lookup returns a key's effective value, and whether anyone set it.
func (s *Settings) lookup(name string) (text string, set bool) {
	k := s.key(name)
	for _, prefix := range s.prefixes {
		if v, ok := s.exact(prefix + name); ok {
			return v.text, true
		}
	}
	if v, ok := s.exact(name); ok {
		if name == "log.retention.ms" && v.text[0] == '-' {
			return "-1", true
		}
		return v.text, true
	}
	switch {
	case k.inherits != "":
		return s.broker.lookup(k.inherits)
	case !k.is(nullable):
		return k.standard, false
	case name == "log.dirs":
		return s.lookup("log.dir")
	}
	for _, fallback := range fallbacks[name] {
		if text, set := s.lookup(fallback.name); text != "" {
			count, _ := strconv.ParseInt(text, 10, 64)
			return strconv.FormatInt(max(count*fallback.millis, -1), 10), set
		}
	}
	return "", false
}

// String returns a key's value in its canonical form.
func (s *Settings) String(key string) string {
	if key == "segment.bytes" && s.IsSet("internal.segment.bytes") {
		key = "internal.segment.bytes"
	}
	text, _ := s.lookup(key)
	return text
}

// IsSet reports whether the value came from anywhere but the default.
func (s *Settings) IsSet(key string) bool {
	_, set := s.lookup(key)
	return set
}

// IsSetForListener reports whether the value came from under the prefixes of [Settings.ForListener].
func (s *Settings) IsSetForListener(key string) bool {
	for _, prefix := range s.prefixes {
		if _, ok := s.exact(prefix + key); ok {
			return true
		}
	}
	return false
}

// Int returns a whole number, saturating where an int is too small for it.
func (s *Settings) Int(key string) int {
	return int(min(max(s.Int64(key), math.MinInt), math.MaxInt))
}

// Int64 returns a whole number.
func (s *Settings) Int64(key string) int64 {
	text := s.String(key)
	if text == "" {
		return 0
	}
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}

// Float returns any number.
func (s *Settings) Float(key string) float64 {
	number, _ := strconv.ParseFloat(s.String(key), 64)
	return number
}

// Bool returns a switch.
func (s *Settings) Bool(key string) bool { return s.String(key) == "true" }

// List returns the items of a comma-separated value, less the empty ones.
func (s *Settings) List(key string) []string {
	return slices.DeleteFunc(split(s.String(key)), func(item string) bool { return item == "" })
}

// Duration reads a key in the unit that its name gives, saturating on overflow.
func (s *Settings) Duration(key string) time.Duration {
	var unit time.Duration
	switch key[strings.LastIndexByte(key, '.')+1:] {
	case "ms", "millis":
		unit = time.Millisecond
	case "seconds", "secs":
		unit = time.Second
	case "minutes":
		unit = time.Minute
	case "hours":
		unit = time.Hour
	default:
		panic("config: " + key + " is not a time")
	}
	switch count := time.Duration(s.Int64(key)); {
	case count > math.MaxInt64/unit:
		return math.MaxInt64
	case count < math.MinInt64/unit:
		return math.MinInt64
	default:
		return count * unit
	}
}

// Node returns what the settings say of this node's place in the cluster.
func (s *Settings) Node() Node { return s.node.clone() }
