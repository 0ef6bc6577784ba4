package setting

import "github.com/twmb/franz-go/pkg/kmsg"

// Row is what the table says of one key.
type Row struct {
	Name string
	// Default is the value of a key that nobody set, unless the key is [Nullable].
	Default string
	// Valid is a range (1..9, or 0.. with no upper end) or a choice (a|b).
	Valid string
	// Inherits names the broker key that gives a topic or group key its default.
	Inherits string
	Doc      string
	// Kind is the type that Kafka gives the key.
	Kind   kmsg.ConfigType
	Traits Traits
}

// The kinds of key.
const (
	Boolean  = kmsg.ConfigTypeBoolean
	String   = kmsg.ConfigTypeString
	Int      = kmsg.ConfigTypeInt
	Short    = kmsg.ConfigTypeShort
	Long     = kmsg.ConfigTypeLong
	Double   = kmsg.ConfigTypeDouble
	List     = kmsg.ConfigTypeList
	Class    = kmsg.ConfigTypeClass
	Password = kmsg.ConfigTypePassword
)

// The defaults that mean "no limit".
const (
	MaxInt  = "2147483647"
	MaxLong = "9223372036854775807"
)

// Traits say how a key behaves. One that is neither inert nor refused is honoured.
type Traits uint16

const (
	// Inert keys are checked and shown, and have no meaning here.
	Inert Traits = 1 << iota
	// Refused keys ask for something that Klamm does not do, and that it would be
	// unsafe to ignore or that clients would miss. They may only have their
	// default, or name one of Kafka's own classes whose work Klamm does.
	Refused
	// Nullable keys have no default.
	Nullable
	// Hidden keys are described only once they are set.
	Hidden
	// Untyped keys are unknown to Kafka's own table, so it describes them as secrets.
	Untyped
	// Required keys have no default in Kafka, so Klamm's is not listed as a synonym.
	Required
	// AnyCase keys ignore case in their choice of values.
	AnyCase
	// ClusterWide keys can be altered while running, for one broker or for all.
	ClusterWide
	// PerBroker keys can be altered while running, for one broker.
	PerBroker
	// PerListener keys can be altered while running, for one listener of one broker.
	PerListener

	// Dynamic is any of the ways to be altered while running.
	Dynamic = ClusterWide | PerBroker | PerListener
)
