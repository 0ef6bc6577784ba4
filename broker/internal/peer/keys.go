package peer

// FirstKey is the first of the API keys that are Klamm's own, far above any of Kafka's.
const FirstKey = 32000

// Klamm's own API keys. A new one goes last.
const (
	UpgradeKey = FirstKey + iota
	ObserveKey
	RelayKey
	ShareStateKey
	LeadershipsKey
	RegistryKey
	EventsKey
	// MirrorsKey is that of package mirroradmin, which the command line sends.
	MirrorsKey
	MirrorStateKey

	// KeyCount is how many there are.
	KeyCount = iota
)

// unversioned is what their messages share: one plain version.
type unversioned struct{}

func (unversioned) MaxVersion() int16 { return 0 }
func (unversioned) SetVersion(int16)  {}
func (unversioned) GetVersion() int16 { return 0 }
func (unversioned) IsFlexible() bool  { return false }
