package doctor

import (
	"encoding/json"
	"math"
)

// Report is the doctor's answer, in the form that the HTTP API gives it.
type Report struct {
	Groups []Group `json:"groups"`
	// Findings come worst first.
	Findings []Finding `json:"findings"`
	// Gaps says what could not be looked at.
	Gaps []string `json:"gaps,omitempty"`
}

// Group sums a group up.
type Group struct {
	Group   string `json:"group"`
	Type    string `json:"type"`
	State   string `json:"state"`
	Members int    `json:"members"`
	// Progress is unknown if that of any partition is.
	Progress
	CatchUp CatchUp `json:"catchUpSeconds"`
	// KnownLag is the lag in the partitions where it is known, and Offline counts those that have no leader.
	KnownLag int64 `json:"knownLag"`
	Offline  int   `json:"offline"`
	// Partitions are in order of topic and index.
	Partitions []Partition `json:"partitions"`

	places     []*place
	incomplete bool
}

// Progress is how far behind a group is, with rates in records a second. All is nil where that is unknown.
type Progress struct {
	Lag         *int64   `json:"lag"`
	LagSeconds  *float64 `json:"lagSeconds"`
	ProduceRate *float64 `json:"produceRate"`
	ConsumeRate *float64 `json:"consumeRate"`
}

// Partition is a group's place in one partition.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Member is the id of its owner, if it has one.
	Member string `json:"member"`
	// Committed, and Fetched, the offset that its owner last asked for, are -1 if there is none.
	Committed int64 `json:"committed"`
	Fetched   int64 `json:"fetched"`
	// End is nil, and Progress unknown, if no leader has answered. Offline says that there is none.
	End *int64 `json:"end"`
	Progress
	Offline bool `json:"offline"`
}

// CatchUp is the seconds until a group has no backlog; infinity is "never", and NaN is unknown.
type CatchUp float64

// MarshalJSON implements json.Marshaler.
func (c CatchUp) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(c)) {
		return []byte("null"), nil
	}
	if math.IsInf(float64(c), 1) {
		return []byte(`"never"`), nil
	}
	return json.Marshal(float64(c))
}

// Finding is one thing that is wrong. Group and Topic are empty, and Partition
// is nil, where it does not concern just one.
type Finding struct {
	Kind      Kind     `json:"kind"`
	Severity  Severity `json:"severity"`
	Group     string   `json:"group"`
	Topic     string   `json:"topic"`
	Partition *int32   `json:"partition"`
	Evidence  string   `json:"evidence"`
	Advice    string   `json:"advice"`
}

// Severity says whether records are being lost or not getting through, or only at risk.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
)

// Kind names a cause.
type Kind string

// The kinds of finding.
const (
	NoController    Kind = "no-controller"
	SilentMember    Kind = "silent-member"
	SlowFirstPoll   Kind = "slow-first-poll"
	DiskHung        Kind = "disk-hung"
	UnderReplicated Kind = "under-replicated"
	RetentionLoss   Kind = "retention-loss"
	DiskFilling     Kind = "disk-filling"
	OpenTransaction Kind = "open-transaction"
	StuckPartition  Kind = "stuck-partition"
	RebalanceStorm  Kind = "rebalance-storm"
	NoConsumers     Kind = "no-consumers"
	StreamsNotReady Kind = "streams-not-ready"
	FallingBehind   Kind = "falling-behind"
	Throttled       Kind = "throttled"
	HotPartition    Kind = "hot-partition"
	LateCommits     Kind = "late-commits"
	IdleConsumers   Kind = "idle-consumers"
	ManySegments    Kind = "many-segments"
	DamagedReplica  Kind = "damaged-replica"
	StrayLogs       Kind = "stray-logs"
	Unbalanced      Kind = "unbalanced"
	MirrorStopped   Kind = "mirror-stopped"
	MirrorStalled   Kind = "mirror-stalled"
)

// worstFirst orders the findings of one severity.
var worstFirst = []Kind{
	NoController, DiskHung, DamagedReplica, UnderReplicated, RetentionLoss, DiskFilling, MirrorStopped, MirrorStalled, OpenTransaction,
	SilentMember, StuckPartition, RebalanceStorm, NoConsumers, StreamsNotReady, FallingBehind, Throttled, HotPartition, SlowFirstPoll, LateCommits,
	IdleConsumers, Unbalanced, ManySegments, StrayLogs,
}
