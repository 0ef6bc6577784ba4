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

// Group sums a group up. Its rates are records a second.
type Group struct {
	Group       string  `json:"group"`
	Type        string  `json:"type"`
	State       string  `json:"state"`
	Members     int     `json:"members"`
	Lag         int64   `json:"lag"`
	LagSeconds  float64 `json:"lagSeconds"`
	ProduceRate float64 `json:"produceRate"`
	ConsumeRate float64 `json:"consumeRate"`
	CatchUp     CatchUp `json:"catchUpSeconds"`
	// Partitions are in order of topic and index.
	Partitions []Partition `json:"partitions"`

	places []*place
}

// Partition is a group's place in one partition.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Member is the id of its owner, if it has one.
	Member string `json:"member"`
	// Committed, and Fetched, the offset that its owner last asked for, are -1 if there is none.
	Committed   int64   `json:"committed"`
	Fetched     int64   `json:"fetched"`
	End         int64   `json:"end"`
	Lag         int64   `json:"lag"`
	LagSeconds  float64 `json:"lagSeconds"`
	ProduceRate float64 `json:"produceRate"`
	ConsumeRate float64 `json:"consumeRate"`
}

// CatchUp is the seconds until a group has no backlog; infinity is "never".
type CatchUp float64

// MarshalJSON implements json.Marshaler.
func (c CatchUp) MarshalJSON() ([]byte, error) {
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
)

// worstFirst orders the findings of one severity.
var worstFirst = []Kind{
	DiskHung, DamagedReplica, UnderReplicated, RetentionLoss, DiskFilling, OpenTransaction, StuckPartition, RebalanceStorm, NoConsumers, StreamsNotReady,
	FallingBehind, Throttled, HotPartition, LateCommits, IdleConsumers, Unbalanced, ManySegments, StrayLogs,
}
