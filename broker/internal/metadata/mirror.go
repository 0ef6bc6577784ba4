package metadata

import (
	"fmt"
	"iter"
	"slices"

	"github.com/klamm/klamm/protocol"
)

// Mirror is a standing order to copy topics from another cluster, the source.
type Mirror struct {
	Name string
	// ID tells a mirror from an earlier one of the same name.
	ID              protocol.UUID
	SourceClusterID string
	// Client holds the settings of a Kafka client of the source, from bootstrap.servers
	// to its credentials. They are secret, and no answer, event or log line shows them.
	Client map[string]string
	// Topics holds the patterns of the topics to copy. With none, all are copied.
	Topics []string
	// Since is the time in milliseconds from which records are copied, or 0 for all.
	Since int64
	ACLs  bool
	// CopiedACLs lists the rules that the mirror has added, and so may remove.
	CopiedACLs []ACL
	// Promoted lists, in order, the names of the topics that have been promoted. They are
	// never copied again, even if they are deleted here.
	Promoted []string
	// Finished says that the mirror has been promoted as a whole, and follows nothing more.
	Finished bool
}

// String keeps the credentials out of whatever prints a mirror.
func (m Mirror) String() string { return "mirror " + m.Name }

// Mirror returns a mirror, or nil.
func (m *Image) Mirror(name string) *Mirror { return m.mirrors.get(name) }

// Mirrors yields every mirror, by name.
func (m *Image) Mirrors() iter.Seq[*Mirror] { return m.mirrors.values() }

// MirrorByID returns a mirror, or nil.
func (m *Image) MirrorByID(id protocol.UUID) *Mirror {
	for mirror := range m.Mirrors() {
		if mirror.ID == id {
			return mirror
		}
	}
	return nil
}

// MirroredTopics returns the topics that a mirror has created, promoted or not, by name.
func (m *Image) MirroredTopics(id protocol.UUID) (topics []*Topic) {
	for topic := range m.Topics() {
		if topic.Mirroring != nil && topic.Mirroring.MirrorID == id {
			topics = append(topics, topic)
		}
	}
	return topics
}

// MirrorFollower returns the broker that follows a mirror's source, or [NoLeader] if no broker is in service.
func (m *Image) MirrorFollower(id protocol.UUID) int32 {
	active := slices.DeleteFunc(slices.Clone(m.brokers), func(broker *Broker) bool { return !broker.Active() })
	if len(active) == 0 {
		return NoLeader
	}
	return active[int(id[len(id)-1])%len(active)].ID
}

// MirrorState is how far a mirrored topic has got on its way to being an ordinary one.
type MirrorState int8

// The numbers are on disk.
const (
	// Copying is the state in which leaders append what the source has.
	Copying MirrorState = iota
	// Stopped says that the source's log no longer continues the copy.
	Stopped
	// Promoting is the state in which leaders copy no more, and abort the source's open transactions.
	Promoting
	// Promoted says that the topic takes writes like any other.
	Promoted
	// Paused lies between Copying and Promoting. Leaders copy nothing and abort nothing,
	// while a promotion checks what they hold. If that will not do, copying goes on.
	Paused
)

// Mirroring ties a topic to the mirror that created it.
type Mirroring struct {
	MirrorID protocol.UUID
	// SourceID is the topic's id in the source, or zero if the source gives none.
	SourceID protocol.UUID
	State    MirrorState
	// Reason says why the topic is Stopped.
	Reason string
}

// ReadOnly reports whether a mirror alone may write to the topic.
func (t *Topic) ReadOnly() bool { return t.Mirroring != nil && t.Mirroring.State != Promoted }

// MirrorRecord adds a mirror, or replaces the one with its name.
type MirrorRecord struct{ Mirror }

func (r *MirrorRecord) fields(c *codec) {
	c.string(&r.Name)
	c.uuid(&r.ID)
	c.string(&r.SourceClusterID)
	dictionary(c, &r.Client, (*codec).string)
	list(c, &r.Topics, (*codec).string)
	integer(c, &r.Since)
	c.bool(&r.ACLs)
	list(c, &r.CopiedACLs, func(c *codec, acl *ACL) { acl.fields(c) })
	list(c, &r.Promoted, (*codec).string)
	c.bool(&r.Finished)
}

func (r *MirrorRecord) apply(e *edit) error {
	e.New.mirrors.set(r.Name, new(r.Mirror))
	e.Mirrors = true
	return nil
}

// RemoveMirrorRecord removes a mirror, and leaves its topics as they are.
type RemoveMirrorRecord struct{ Name string }

func (r *RemoveMirrorRecord) fields(c *codec) { c.string(&r.Name) }

func (r *RemoveMirrorRecord) apply(e *edit) error {
	e.New.mirrors.delete(r.Name)
	e.Mirrors = true
	return nil
}

// MirroringRecord sets a topic's [Mirroring].
type MirroringRecord struct {
	TopicID protocol.UUID
	Mirroring
}

func (r *MirroringRecord) fields(c *codec) {
	c.uuid(&r.TopicID)
	c.uuid(&r.MirrorID)
	c.uuid(&r.SourceID)
	integer(c, &r.State)
	c.string(&r.Reason)
}

func (r *MirroringRecord) apply(e *edit) error {
	topic := e.ownTopic(r.TopicID)
	if topic == nil {
		return fmt.Errorf("no topic has id %s", r.TopicID)
	}
	topic.Mirroring = new(r.Mirroring)
	return nil
}
