package peer

// The API keys that are Klamm's own, far above any of Kafka's.
const (
	UpgradeKey = 32000 + iota
	ObserveKey
	RelayKey
	ShareStateKey
	LeadershipsKey
)

// unversioned is what their messages share: one plain version.
type unversioned struct{}

func (unversioned) MaxVersion() int16 { return 0 }
func (unversioned) SetVersion(int16)  {}
func (unversioned) GetVersion() int16 { return 0 }
func (unversioned) IsFlexible() bool  { return false }
