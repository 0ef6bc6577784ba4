// Package metadata defines the records of the cluster's Raft log and the
// immutable image that they fold into.
//
// An [Image] and everything reachable from it may be read from any goroutine
// and must never be modified. The encoding of records is on users' disks, so
// every later release reads it: see kinds.go and encoding.go.
package metadata

import (
	"cmp"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Image is the cluster's metadata after some prefix of the Raft log. Nothing
// reachable from it is ever modified, so it is read without locks, and what a
// change leaves alone keeps its pointer.
type Image struct {
	index          uint64
	clusterID      string
	nextProducerID int64
	partitionCount int
	features       map[string]int16
	brokers        []*Broker
	// clusterVersion is 0 in the metadata of the first release.
	clusterVersion ClusterVersion
	nodeVersions   map[int32]VersionRange
	voters         map[int32]VoterRecord

	topicsByName, topicsByID tree[*Topic]
	configs                  tree[*ConfigRecord]
	acls                     tree[*ACL]
	quotas                   tree[*Quota]
	credentials              tree[*Credential]
	delegationTokens         tree[*DelegationToken]
	mirrors                  tree[*Mirror]

	deletedTopics []protocol.UUID

	// omits is nil except in what [Image.Without] returns.
	omits func(*Topic) bool
}

// Empty returns the image before the first record.
func Empty() *Image { return &Image{} }

// Index returns the Raft index of the last entry applied.
func (m *Image) Index() uint64 { return m.index }

// ClusterID returns the cluster's id, which is empty until its first entry.
func (m *Image) ClusterID() string { return m.clusterID }

// NextProducerID returns the lowest producer id that no broker has been given.
func (m *Image) NextProducerID() int64 { return m.nextProducerID }

// Broker returns a registered broker, or nil.
func (m *Image) Broker(id int32) *Broker {
	if at, found := m.findBroker(id); found {
		return m.brokers[at]
	}
	return nil
}

func (m *Image) findBroker(id int32) (at int, found bool) {
	return slices.BinarySearchFunc(m.brokers, id, func(b *Broker, id int32) int { return cmp.Compare(b.ID, id) })
}

// Brokers returns every registered broker, fenced or not, by id.
func (m *Image) Brokers() []*Broker { return slices.Clip(m.brokers) }

// Topic returns a topic, or nil.
func (m *Image) Topic(name string) *Topic { return m.shown(m.topicsByName.get(name)) }

// TopicByID returns a topic, or nil.
func (m *Image) TopicByID(id protocol.UUID) *Topic { return m.shown(m.topicsByID.get(string(id[:]))) }

// Topics yields every topic, by name.
func (m *Image) Topics() iter.Seq[*Topic] {
	if m.omits == nil {
		return m.topicsByName.values()
	}
	return func(yield func(*Topic) bool) {
		m.topicsByName.values()(func(topic *Topic) bool { return m.omits(topic) || yield(topic) })
	}
}

// Without returns a view that lacks some topics, though it still counts them. It is only for reading.
func (m *Image) Without(omits func(*Topic) bool) *Image {
	view := *m
	view.omits = omits
	return &view
}

func (m *Image) shown(topic *Topic) *Topic {
	if m.omits != nil && topic != nil && m.omits(topic) {
		return nil
	}
	return topic
}

// TopicCount returns the number of topics.
func (m *Image) TopicCount() int { return m.topicsByName.len() }

// PartitionCount returns the number of partitions in all topics.
func (m *Image) PartitionCount() int { return m.partitionCount }

// Configs returns a resource's dynamic settings. The broker named "" holds
// the cluster-wide ones.
func (m *Image) Configs(kind kmsg.ConfigResourceType, name string) map[string]string {
	if record := m.configs.get(configKey(kind, name)); record != nil {
		return record.Values
	}
	return nil
}

// ConfigResources yields the names of the resources of a kind that have
// dynamic settings, in order.
func (m *Image) ConfigResources(kind kmsg.ConfigResourceType) iter.Seq[string] {
	return func(yield func(string) bool) {
		for record := range m.configs.from(configKey(kind, "")) {
			if record.Kind != kind || !yield(record.Name) {
				return
			}
		}
	}
}

func configKey(kind kmsg.ConfigResourceType, name string) string {
	return string([]byte{byte(kind)}) + name
}

// Feature returns the finalized level of a feature such as transaction.version.
func (m *Image) Feature(name string) int16 { return m.features[name] }

// Features returns every finalized level above 0.
func (m *Image) Features() map[string]int16 { return m.features }

// ACLs yields every access rule.
func (m *Image) ACLs() iter.Seq[ACL] {
	return func(yield func(ACL) bool) {
		for acl := range m.acls.values() {
			if !yield(*acl) {
				return
			}
		}
	}
}

// HasACL reports whether exactly this rule exists.
func (m *Image) HasACL(acl ACL) bool { return m.acls.get(acl.key()) != nil }

// Quota returns the limits of exactly this entity, or nil.
func (m *Image) Quota(entity map[string]*string) *Quota { return m.quotas.get(EntityKey(entity)) }

// Quotas yields the limits of every entity that has some.
func (m *Image) Quotas() iter.Seq[*Quota] { return m.quotas.values() }

// Credential returns a user's SCRAM credential for a mechanism, or nil.
func (m *Image) Credential(user string, mechanism int8) *Credential {
	return m.credentials.get(credentialKey(user, mechanism))
}

// Credentials yields every SCRAM credential, by user and then by mechanism.
func (m *Image) Credentials() iter.Seq[*Credential] { return m.credentials.values() }
