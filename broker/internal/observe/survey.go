// Package observe gathers what the doctor and the console reason from. Each
// broker's [Observer] keeps a short, bounded history of its own partitions,
// groups and readers, and any of them can put the whole cluster's together.
//
// The hot paths pay next to nothing: Produce is not touched, a consumer's Fetch
// notes its offsets, and the rest is sampled once a second or read from the log
// when someone asks. Times are ages, so that no two clocks are ever compared.
//
// An Observer's methods may be called from any goroutine.
package observe

import (
	"iter"
	"maps"
	"time"

	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

// Survey is what one broker, or several together, know at one moment.
type Survey struct {
	// Started says since when each broker that answered has been watching.
	Started      map[int32]time.Time
	Partitions   []Partition
	Groups       []Group
	Readers      []Reader
	Losses       []Loss
	Transactions []Transaction
	Throttles    []Throttle
	Disks        []Disk
	Damaged      []DamagedReplica
	// Strays are those of the brokers in StraysOf.
	Strays   []Stray
	StraysOf []int32
	// Gaps says in words what could not be learned, such as from a silent broker.
	Gaps []string
	// Unlisted are the brokers that answered without all their groups.
	Unlisted []int32

	// The rest is added by the broker that asked.

	// Silent are the brokers that are not fenced, and could not be reached.
	Silent []int32 `json:"-"`
	// NoController says that nobody is keeping the image true.
	NoController bool `json:"-"`
	// Recalled is what earlier surveys had from brokers that have since lost it, or are gone.
	Recalled map[Subject]Course `json:"-"`
}

func (s *Survey) merge(other *Survey) {
	if s.Started == nil {
		s.Started = map[int32]time.Time{}
	}
	maps.Copy(s.Started, other.Started)
	s.Partitions = append(s.Partitions, other.Partitions...)
	s.Groups = append(s.Groups, other.Groups...)
	s.Readers = append(s.Readers, other.Readers...)
	s.Losses = append(s.Losses, other.Losses...)
	s.Transactions = append(s.Transactions, other.Transactions...)
	s.Throttles = append(s.Throttles, other.Throttles...)
	s.Disks = append(s.Disks, other.Disks...)
	s.Damaged = append(s.Damaged, other.Damaged...)
	s.Strays, s.StraysOf = append(s.Strays, other.Strays...), append(s.StraysOf, other.StraysOf...)
	s.Gaps = append(s.Gaps, other.Gaps...)
	s.Silent, s.Unlisted = append(s.Silent, other.Silent...), append(s.Unlisted, other.Unlisted...)
}

func (s *Survey) series() iter.Seq[Series] {
	return func(yield func(Series) bool) {
		for i := range s.Partitions {
			if !yield(s.Partitions[i].HighWatermark) || !yield(s.Partitions[i].LogStart) {
				return
			}
		}
		for i := range s.Groups {
			for _, commit := range s.Groups[i].Commits {
				if !yield(commit.Offset) {
					return
				}
			}
		}
	}
}

// Partition is a partition as its leader sees it.
type Partition struct {
	protocol.TopicPartition
	Leader                     int32
	LogStartOffset, LastStable int64
	HighWatermark, LogStart    Series
	SizeBytes                  int64
	Segments                   int
	// OpenProducerID is the producer whose transaction holds LastStable back, if it is held.
	OpenProducerID int64
	// RetentionMs and RetentionBytes are -1 where nothing is deleted for that reason.
	RetentionMs, RetentionBytes int64
}

// Group is a group as its coordinator sees it.
type Group struct {
	ID, State string
	Type      protocol.GroupType
	// ProtocolType is set for a classic group whose members are not consumers, such as those of Kafka Connect.
	ProtocolType string
	Coordinator  int32
	Members      []Member
	Commits      []Commit
	Rebalances   []Rebalance
	// Incomplete says that some of a share group's start offsets could not be had.
	Incomplete bool
	// Quiet is how long ago the group last committed, as far as this coordinator has seen.
	Quiet time.Duration
	// Obstacle is set for a streams group whose topology does not fit the cluster's topics.
	Obstacle *protocol.StreamsObstacle
}

// Partitions yields those in which the group has a commit or an owner, some of them twice.
func (g *Group) Partitions() iter.Seq[protocol.TopicPartition] {
	return func(yield func(protocol.TopicPartition) bool) {
		for _, commit := range g.Commits {
			if !yield(commit.TopicPartition) {
				return
			}
		}
		for _, member := range g.Members {
			for _, name := range member.Assigned {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// Member is a member of a group, and its partitions.
type Member struct {
	ID, InstanceID, ClientID, Host string
	Assigned                       []protocol.TopicPartition
	// Standby says that it keeps copies of other members' state, as one of a streams group can.
	Standby bool
	// Joined is zero if the coordinator no longer knows.
	Joined time.Time
	rebalance.Session
}

// IsSilent reports whether the member's heartbeats have stopped, as those of a killed one have.
func (m *Member) IsSilent() bool { return m.Silence >= max(Window, m.LongestSilence+2*time.Second) }

// Commit is the course of a group's committed offset in one partition.
type Commit struct {
	protocol.TopicPartition
	Offset Series
}

// Rebalance is one member's reason for a rebalance.
type Rebalance struct {
	Age                               time.Duration
	Generation                        int32
	Cause, MemberID, ClientID, Reason string
}

// Reader is one connection's progress in one partition. A Fetch names no group,
// so a reader is matched to a member by client id and host.
type Reader struct {
	protocol.TopicPartition
	ClientID, Host string
	ReadCommitted  bool
	// First and Offset are the first and the latest offset that it asked for.
	First, Offset int64
	// These say how long ago it began, last moved forward, and last fetched anything at all.
	Began, Advanced, Fetched time.Duration
	// Step is how far it last moved, which is what it has in hand.
	Step int64
	// Prior is the move before that, and Earlier the one before Prior.
	Prior, Earlier Poll
	// It has gone back to RewoundTo so many times in a row, first and last so long ago.
	RewoundTo             int64
	Rewinds               int
	FirstRewound, Rewound time.Duration
	// Starts are its latest, with those of earlier connections that had its client id and host.
	Starts []FetchStart
	// Closed says that its connection has ended, as an idle one does.
	Closed bool
}

// Poll is how far one answer took a reader, and how long it then stayed away.
type Poll struct {
	Step int64
	Busy time.Duration
}

// Loss is a reader's request for records that had been deleted.
type Loss struct {
	protocol.TopicPartition
	ClientID, Host string
	// It asked for From, and the log started at To.
	From, To int64
	Age      time.Duration
}

// Transaction is a transaction that has not ended.
type Transaction struct {
	ID         string
	ProducerID int64
}

// Throttle is a client that a quota has lately slowed.
type Throttle struct {
	Broker int32
	Quota  string
	// User or ClientID is empty where the quota is shared across them. In a quota on connections, ClientID is the address.
	User, ClientID string
	// Rate is the quota's value, and Delay the latest that it imposed.
	Rate       float64
	Delay, Age time.Duration
}

// Disk is one log directory, or a metadata directory that hangs or is full. Its sizes are 0 if they are not known.
type Disk struct {
	Broker                  int32
	Path                    string
	TotalBytes, UsableBytes int64
	// HungFor is how long the disk has not answered.
	HungFor time.Duration
	// Full says that producers are being refused.
	Full bool
	// Growing lists the replicas that have grown throughout the last [Window].
	Growing []Growth
}

// Growth is the pace at which a replica takes up its disk.
type Growth struct {
	protocol.TopicPartition
	BytesPerSecond float64
	// RemainingBytes is how much more it will grow before retention keeps pace.
	RemainingBytes float64
}
