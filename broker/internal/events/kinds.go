package events

import "strings"

// Kind says what has happened: a family, a dot and a verb.
type Kind string

// The kinds. docs/events.md gives the details of each.
const (
	AccessDenied          Kind = "access.denied"
	LoginFailed           Kind = "login.failed"
	TopicCreated          Kind = "topic.created"
	TopicDeleted          Kind = "topic.deleted"
	PartitionsAdded       Kind = "partitions.added"
	SettingChanged        Kind = "setting.changed"
	ACLCreated            Kind = "acl.created"
	ACLDeleted            Kind = "acl.deleted"
	UserCreated           Kind = "user.created"
	UserChanged           Kind = "user.changed"
	UserDeleted           Kind = "user.deleted"
	QuotaChanged          Kind = "quota.changed"
	TokenCreated          Kind = "token.created"
	TokenChanged          Kind = "token.changed"
	TokenDeleted          Kind = "token.deleted"
	FeatureChanged        Kind = "feature.changed"
	ClusterCreated        Kind = "cluster.created"
	ClusterReset          Kind = "cluster.reset"
	ClusterRepaired       Kind = "cluster.repaired"
	ClusterUpgraded       Kind = "cluster.upgraded"
	MetadataChanged       Kind = "metadata.changed"
	BrokerJoined          Kind = "broker.joined"
	BrokerFenced          Kind = "broker.fenced"
	BrokerStopped         Kind = "broker.stopped"
	BrokerRemoved         Kind = "broker.removed"
	ControllerElected     Kind = "controller.elected"
	ControllerStopped     Kind = "controller.stopped"
	ControllerRemoved     Kind = "controller.removed"
	VoterAdded            Kind = "voter.added"
	VoterRemoved          Kind = "voter.removed"
	ReassignmentStarted   Kind = "reassignment.started"
	ReassignmentCancelled Kind = "reassignment.cancelled"
	ReassignmentCompleted Kind = "reassignment.completed"
	LeaderElected         Kind = "leader.elected"
	LeaderChanged         Kind = "leader.changed"
	LeaderLost            Kind = "leader.lost"
	ISRShrank             Kind = "isr.shrank"
	ISRExpanded           Kind = "isr.expanded"
	LogMoved              Kind = "log.moved"
	StrayRemoved          Kind = "stray.removed"
	RecordsDeleted        Kind = "records.deleted"
	OffsetsReset          Kind = "offsets.reset"
	OffsetsCommitted      Kind = "offsets.committed"
	OffsetsDeleted        Kind = "offsets.deleted"
	GroupDeleted          Kind = "group.deleted"
	MemberEvicted         Kind = "member.evicted"
	TransactionAborted    Kind = "transaction.aborted"
	TransactionCommitted  Kind = "transaction.committed"
	SchemaRegistered      Kind = "schema.registered"
	SchemaDeleted         Kind = "schema.deleted"
	RegistryChanged       Kind = "registry.changed"
	MirrorCreated         Kind = "mirror.created"
	MirrorChanged         Kind = "mirror.changed"
	MirrorDeleted         Kind = "mirror.deleted"
	MirrorStopped         Kind = "mirror.stopped"
	MirrorPromoted        Kind = "mirror.promoted"
)

// class is the kinds that share a ring and a rate limit.
type class int

const (
	administration class = iota
	// moves are apart because one rebalancing makes thousands.
	moves
	// clients holds the changes that ordinary clients make again and again.
	clients
	// commits are apart so that many consumers which assign their own partitions cannot hide a reset.
	commits
	replication
	denials
	// repeats holds the summaries of every kind, of which a steady repeater makes one each minute.
	repeats
	classCount
)

type row struct {
	kind    Kind
	class   class
	warns   bool
	message string
}

var table = [...]row{
	{AccessDenied, denials, true, "denied access"},
	{LoginFailed, denials, true, "refused a login"},
	{TopicCreated, administration, false, "created a topic"},
	{TopicDeleted, administration, false, "deleted a topic"},
	{PartitionsAdded, administration, false, "added partitions"},
	{SettingChanged, administration, false, "changed a setting"},
	{ACLCreated, administration, false, "created an ACL"},
	{ACLDeleted, administration, false, "deleted an ACL"},
	{UserCreated, administration, false, "created a user's credential"},
	{UserChanged, administration, false, "replaced a user's credential"},
	{UserDeleted, administration, false, "deleted a user's credential"},
	{QuotaChanged, administration, false, "changed a quota"},
	{TokenCreated, clients, false, "created a delegation token"},
	{TokenChanged, clients, false, "moved a delegation token's expiry"},
	{TokenDeleted, clients, false, "removed a delegation token"},
	{FeatureChanged, administration, false, "changed a feature's level"},
	{ClusterCreated, administration, false, "created the cluster"},
	{ClusterReset, administration, false, "reset the cluster to its seeded state"},
	{ClusterRepaired, administration, true, "rebuilt the quorum from one controller"},
	{ClusterUpgraded, administration, false, "raised the cluster version; a release that supports less can no longer join"},
	{MetadataChanged, administration, false, "changed the metadata"},
	{BrokerJoined, administration, false, "a broker is in service"},
	{BrokerFenced, administration, true, "fenced a broker"},
	{BrokerStopped, administration, false, "the broker stops gracefully"},
	{BrokerRemoved, administration, false, "removed a broker"},
	{ControllerElected, administration, false, "now the active controller"},
	{ControllerStopped, administration, false, "the controller stops gracefully"},
	{ControllerRemoved, administration, false, "unregistered a controller"},
	{VoterAdded, administration, false, "a controller has become a voter"},
	{VoterRemoved, administration, false, "a controller is no longer a voter"},
	{ReassignmentStarted, moves, false, "started a reassignment"},
	{ReassignmentCancelled, moves, false, "cancelled a reassignment"},
	{ReassignmentCompleted, moves, false, "completed a reassignment"},
	{LogMoved, moves, false, "moved a log to another directory"},
	{LeaderElected, moves, false, "elected leaders on request"},
	{LeaderChanged, replication, false, "moved leadership"},
	{LeaderLost, replication, true, "partitions have no leader"},
	{ISRShrank, replication, false, "shrank the ISR"},
	{ISRExpanded, replication, false, "expanded the ISR"},
	{RecordsDeleted, clients, false, "deleted records"},
	{OffsetsReset, clients, false, "reset a group's offsets"},
	{OffsetsCommitted, commits, false, "advanced a group's offsets from outside the group"},
	{OffsetsDeleted, administration, false, "deleted a group's offsets"},
	{StrayRemoved, administration, false, "removed a stray log"},
	{GroupDeleted, administration, false, "deleted a group"},
	{MirrorCreated, administration, false, "created a mirror"},
	{MirrorChanged, administration, false, "changed how a mirror reaches its source"},
	{MirrorDeleted, administration, false, "deleted a mirror"},
	{MirrorStopped, administration, true, "stopped copying a topic"},
	{MirrorPromoted, administration, false, "opened a mirrored topic for writing"},
	{MemberEvicted, clients, false, "evicted members of a group"},
	{TransactionAborted, clients, false, "aborted a transaction"},
	{TransactionCommitted, clients, false, "committed a transaction"},
	{SchemaRegistered, administration, false, "registered a schema"},
	{SchemaDeleted, administration, false, "deleted schemas"},
	{RegistryChanged, administration, false, "changed the schema registry"},
}

// row keeps a kind that only a later release knows out of the ring of administration.
func (k Kind) row() row {
	for _, r := range &table {
		if r.kind == k {
			return r
		}
	}
	return row{kind: k, class: clients}
}

// class puts a throttle's settings with the moves, since a balance changes them for every batch.
func (e Event) class() class {
	if e.Kind == SettingChanged && strings.Contains(e.Details["key"], ".replication.throttled.") {
		return moves
	}
	return e.Kind.row().class
}

// Is reports whether name is the kind or its family.
func (k Kind) Is(name string) bool {
	family, _, _ := strings.Cut(string(k), ".")
	return name == string(k) || name == family
}

// Kinds lists every kind.
func Kinds() (kinds []Kind) {
	for _, r := range &table {
		kinds = append(kinds, r.kind)
	}
	return kinds
}
