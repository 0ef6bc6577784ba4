package metadata

// The features whose levels a cluster finalizes, under Kafka's names.
const (
	MetadataVersion               = "metadata.version"
	EligibleLeaderReplicasVersion = "eligible.leader.replicas.version"
	GroupVersion                  = "group.version"
	KRaftVersion                  = "kraft.version"
	ShareVersion                  = "share.version"
	StreamsVersion                = "streams.version"
	TransactionVersion            = "transaction.version"
)

// FeatureRange is the levels of a feature that this release can run at.
type FeatureRange struct {
	Name     string
	Min, Max int16
}

// SupportedFeatures returns the features of this release, by name. A new
// cluster starts with each at its highest level.
func SupportedFeatures() []FeatureRange {
	return []FeatureRange{
		// Recovery from a power cut rests on eligible leader replicas, so they cannot be switched off.
		{EligibleLeaderReplicasVersion, 1, 1},
		{GroupVersion, 0, 1},
		// Level 1 tells Kafka's tools that voters can be added and removed, which they always can.
		{KRaftVersion, 1, 1},
		// 33 is Kafka's 4.4-IV2. Klamm's own records do not depend on it, but tools read it.
		{MetadataVersion, 33, 33},
		{ShareVersion, 0, 2},
		{StreamsVersion, 0, 1},
		{TransactionVersion, 0, 2},
	}
}
