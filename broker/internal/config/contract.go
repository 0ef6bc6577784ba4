// Package config holds the one table of settings, under Kafka's names.
package config

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Sources are the places that static settings come from. Later fields win.
type Sources struct {
	// File is the path of a server.properties, or empty.
	File string
	// Environ holds NAME=value pairs. This package never reads the real environment.
	Environ   []string
	Overrides map[string]string
}

// Load reads and checks a node's static settings.
func Load(Sources) (settings *Settings, warnings []string, err error) { panic("unbuilt") }

// Settings is an immutable, valid set of values for a broker, a topic or a
// group. The getters take Kafka's name for a key and follow its synonyms
// (log.retention.ms falls back on .minutes, then .hours). They cost a map
// look-up, so a hot path copies what it needs when the settings change. A name
// that is not in the table is a bug, and panics.
type Settings struct{}

// With returns broker settings with more static overrides.
func (s *Settings) With(overrides map[string]string) (*Settings, error) { panic("unbuilt") }

// WithDynamic lays the cluster-wide and then this broker's own dynamic values
// over the static ones.
func (s *Settings) WithDynamic(clusterWide, thisBroker map[string]string) *Settings {
	panic("unbuilt")
}

// Topic returns a topic's settings: its overrides over this broker's defaults.
func (s *Settings) Topic(overrides map[string]string) *Settings { panic("unbuilt") }

// Group returns a group's settings: its overrides over this broker's defaults.
func (s *Settings) Group(overrides map[string]string) *Settings { panic("unbuilt") }

// ForListener returns broker settings in which listener.name.<name>.<key>, and
// before it listener.name.<name>.<mechanism>.<key>, stands for <key>.
func (s *Settings) ForListener(name, mechanism string) *Settings { panic("unbuilt") }

func (s *Settings) Int(key string) int       { panic("unbuilt") }
func (s *Settings) Int64(key string) int64   { panic("unbuilt") }
func (s *Settings) Float(key string) float64 { panic("unbuilt") }
func (s *Settings) Bool(key string) bool     { panic("unbuilt") }
func (s *Settings) String(key string) string { panic("unbuilt") }
func (s *Settings) List(key string) []string { panic("unbuilt") }

// Duration reads a key in the unit that its name gives, saturating on overflow.
func (s *Settings) Duration(key string) time.Duration { panic("unbuilt") }

// IsSet reports whether the value came from anywhere but the default.
func (s *Settings) IsSet(key string) bool { panic("unbuilt") }

// Node returns what the settings say of this node's place in the cluster.
func (s *Settings) Node() Node { panic("unbuilt") }

// Node is the checked form of the keys for identity, roles and addresses.
type Node struct {
	ID                 int32
	ClusterID, Rack    string
	Broker, Controller bool
	LogDirs            []string
	MetadataDir        string
	Listeners          []Listener
	// InterBrokerListener and ControllerListener are names; the second is empty
	// on a lone broker that opens no controller port.
	InterBrokerListener, ControllerListener string
	// Voters maps node ids to the addresses of their controller listeners.
	Voters map[int32]string
}

// Listener is one entry of listeners.
type Listener struct {
	Name       string
	TLS, SASL  bool
	Controller bool
	// Host is empty for every interface; "localhost" is both loopback addresses.
	Host string
	Port int
	// AdvertisedHost is empty if each connection is to be told an address that it can reach.
	AdvertisedHost string
	AdvertisedPort int
}

// Entry is one key as DescribeConfigs and klamm config show it.
type Entry struct {
	Name                string
	Value               *string
	Source              kmsg.ConfigSource
	Type                kmsg.ConfigType
	ReadOnly, Sensitive bool
	Synonyms            []Synonym
	Documentation       string
}

// Synonym is one of the values that a key could take, in order of precedence.
type Synonym struct {
	Name   string
	Value  *string
	Source kmsg.ConfigSource
}

// Describe lists every key of the settings' scope, with secrets withheld.
func (s *Settings) Describe() []Entry { panic("unbuilt") }

// Check says whether a resource may have exactly these dynamic values. The
// error carries the code that Kafka would answer with.
func (s *Settings) Check(kind kmsg.ConfigResourceType, name string, values map[string]string) error {
	panic("unbuilt")
}

// Alter returns a resource's dynamic values after one incremental change,
// leaving current untouched.
func (s *Settings) Alter(kind kmsg.ConfigResourceType, current map[string]string, op kmsg.IncrementalAlterConfigOp, key string, value *string) (map[string]string, error) {
	panic("unbuilt")
}
