package active

import (
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// The calls that a node makes. Attach comes first on every connection. Any of them
// fails with NOT_CONTROLLER once the callee has lost its leadership, and may
// then be repeated elsewhere.
const (
	// Attach waits until the callee is the active controller, opens a session, and
	// registers the cluster versions that the node supports.
	Attach link.Method[Attachment, Attached] = "attach"
	// Heartbeat keeps the session alive, and reports the index that the node has applied.
	Heartbeat link.Method[uint64, Controllers] = "heartbeat"
	// ReportServed gives the index that the broker's replicas and coordinators have acted on.
	ReportServed link.Method[uint64, Outcome] = "report-served"
	// Follow waits for what comes after an index.
	Follow link.Method[uint64, loader.Update] = "follow"

	// AddMember adds the node to Raft, first without a vote and, once it has
	// reached the outcome of that, with one. An observer is given none.
	AddMember link.Method[quorum.Member, Outcome] = "addMember"

	// Register admits the node as a broker, fenced.
	Register link.Method[Registration, Registered] = "register"
	// SetEndpoints replaces the addresses in the broker's registration.
	SetEndpoints link.Method[Endpoints, Outcome] = "set-endpoints"
	// Unfence, Drain and Leave move the broker of an epoch into service, off
	// its leaderships, and out of service.
	Unfence link.Method[int64, Outcome] = "unfence"
	Drain   link.Method[int64, Outcome] = "drain"
	Leave   link.Method[int64, Outcome] = "leave"
	// StepAside is Leave for a broker that hangs. The last one in service is refused.
	StepAside link.Method[int64, Outcome] = "step-aside"
	// Yield takes a broker whose disk hangs out of the ISRs that it shares with others.
	Yield link.Method[int64, Outcome] = "yield"
	// FailReplica takes one of the broker's replicas out of service.
	FailReplica link.Method[FailedReplica, Outcome] = "fail-replica"
	// EmptyReplica puts it back, with no records.
	EmptyReplica link.Method[EmptiedReplica, Outcome] = "empty-replica"
	// ReportLogEnds replaces what the broker has said of its logs of contested partitions.
	ReportLogEnds link.Method[LogEnds, Outcome] = "report-log-ends"

	// ReadIndex gives an index that is at or past all that had committed at the time of the call.
	ReadIndex link.Method[struct{}, Outcome] = "read-index"
	// Ask answers one of Kafka's requests.
	Ask link.Method[Question, Answer] = "ask"
	// ChangeMirror changes a mirror or its topics.
	ChangeMirror link.Method[MirrorChange, MirrorChanged] = "change-mirror"
)

// Outcome is the index of an image that shows what a call did.
type Outcome struct{ Index uint64 }

// Controllers maps the node ids of Raft's members to their addresses, so that a
// node can find a successor that its settings do not name.
type Controllers struct{ Addresses map[int32]string }

// Attachment introduces a node.
type Attachment struct {
	link.Identity
	// Incarnation is new with each start; DirectoryID with each new disk.
	Incarnation, DirectoryID protocol.UUID
	// MemberID is empty unless the node is a controller.
	MemberID string
	// Observer says that the controller is to have no vote before AddRaftVoter names it.
	Observer          bool
	HeartbeatInterval time.Duration
	Supports          metadata.VersionRange
	// Position is that of the latest metadata that the node has.
	loader.Position
}

// Attached introduces the active controller.
type Attached struct {
	Outcome
	link.Identity
	// Voter says that the caller has a vote.
	Voter bool
}

// Registration asks for a broker epoch.
type Registration struct {
	Broker metadata.Broker
	controller.Disks
	// MinISR is the broker's [controller.StaticMinISR].
	MinISR int
}

// Registered grants a broker epoch.
type Registered struct {
	Outcome
	Epoch int64
}

// Endpoints are where a broker's listeners are reached now.
type Endpoints struct {
	BrokerEpoch int64
	Endpoints   []metadata.Endpoint
}

// FailedReplica names a log that is offline.
type FailedReplica struct {
	BrokerEpoch int64
	TopicID     protocol.UUID
	Partition   int32
}

// EmptiedReplica names a failed log that has been set aside, and the leader epoch that its broker last saw.
type EmptiedReplica struct {
	FailedReplica
	LeaderEpoch int32
}

// LogEnds is a broker's part in the elections of contested partitions.
type LogEnds struct {
	BrokerEpoch int64
	Ends        []metadata.LogEnd
}

// Question is a request in Kafka's encoding, without its header.
type Question struct {
	// Actor is who the events of the decision are put down to.
	Actor        events.Actor `json:",omitzero"`
	Key, Version int16
	Body         []byte
	Client       Client
}

// Client is who has sent a request. It is zero if the node asks for itself.
type Client struct {
	Principal, ID string
	// Strict says that the client understands THROTTLING_QUOTA_EXCEEDED. Any other is served and then made to pause.
	Strict bool
}

// Answer is the response to a [Question], at the same version.
type Answer struct {
	Outcome
	Body []byte
}
