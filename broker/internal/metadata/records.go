package metadata

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Record is one change to the metadata: a pointer to a type that kinds.go lists.
// The records of one Raft entry take effect together. An image keeps the slices
// and maps of the records applied to it, so they must not be modified afterwards.
type Record interface {
	// fields is the record's layout, for writing and for reading.
	fields(*codec)
	apply(*edit) error
}

// ClusterRecord gives the cluster its id, once.
type ClusterRecord struct{ ID string }

func (r *ClusterRecord) fields(c *codec) { c.string(&r.ID) }

// FeatureRecord finalizes a feature's level. Level 0 switches it off.
type FeatureRecord struct {
	Name  string
	Level int16
}

func (r *FeatureRecord) fields(c *codec) {
	c.string(&r.Name)
	integer(c, &r.Level)
}

// BrokerRecord registers a broker, or replaces its registration.
type BrokerRecord struct{ Broker }

func (r *BrokerRecord) fields(c *codec) {
	integer(c, &r.ID)
	integer(c, &r.Epoch)
	c.uuid(&r.Incarnation)
	c.uuid(&r.DirectoryID)
	c.string(&r.Rack)
	list(c, &r.Endpoints, func(c *codec, endpoint *Endpoint) {
		c.string(&endpoint.Listener)
		c.string(&endpoint.Host)
		integer(c, &endpoint.Port)
		c.bool(&endpoint.Guessed)
	})
	c.bool(&r.Fenced)
	c.bool(&r.ShuttingDown)
}

// RemoveBrokerRecord forgets a broker.
type RemoveBrokerRecord struct{ ID int32 }

func (r *RemoveBrokerRecord) fields(c *codec) { integer(c, &r.ID) }

// TopicRecord creates a topic. Its partitions follow in the same entry.
type TopicRecord struct {
	Name string
	ID   protocol.UUID
}

func (r *TopicRecord) fields(c *codec) {
	c.string(&r.Name)
	c.uuid(&r.ID)
}

// TopicGrowthRecord sets [Topic.Grows].
type TopicGrowthRecord struct {
	ID    protocol.UUID
	Grows bool
}

func (r *TopicGrowthRecord) fields(c *codec) {
	c.uuid(&r.ID)
	c.bool(&r.Grows)
}

// RemoveTopicRecord deletes a topic with its partitions and settings.
type RemoveTopicRecord struct{ ID protocol.UUID }

func (r *RemoveTopicRecord) fields(c *codec) { c.uuid(&r.ID) }

// PartitionRecord replaces the state of a partition, or adds a topic's next one.
type PartitionRecord struct {
	TopicID protocol.UUID
	Index   int32
	Partition
}

func (r *PartitionRecord) fields(c *codec) {
	c.uuid(&r.TopicID)
	integer(c, &r.Index)
	integer(c, &r.Leader)
	integer(c, &r.LeaderEpoch)
	integer(c, &r.PartitionEpoch)
	for _, brokers := range [...]*[]int32{&r.Replicas, &r.ISR, &r.ELR, &r.LastKnownELR, &r.Adding, &r.Removing, &r.Offline} {
		list(c, brokers, integer)
	}
	if c.layout >= 1 {
		list(c, &r.FormerISR, func(c *codec, member *FormerMember) {
			integer(c, &member.Broker)
			integer(c, &member.MaxOffset)
		})
	}
}

func (r *PartitionRecord) layout() int8 {
	if len(r.FormerISR) > 0 {
		return 1
	}
	return 0
}

// ConfigRecord replaces all the dynamic settings of a resource.
type ConfigRecord struct {
	Kind   kmsg.ConfigResourceType
	Name   string
	Values map[string]string
}

func (r *ConfigRecord) fields(c *codec) {
	integer(c, &r.Kind)
	c.string(&r.Name)
	dictionary(c, &r.Values, (*codec).string)
}

// ProducerIDsRecord says that the producer ids below Next have been given out.
type ProducerIDsRecord struct{ Next int64 }

func (r *ProducerIDsRecord) fields(c *codec) { integer(c, &r.Next) }

// ACLRecord adds an access rule.
type ACLRecord struct{ ACL }

func (a *ACL) fields(c *codec) {
	integer(c, &a.ResourceType)
	integer(c, &a.PatternType)
	c.string(&a.ResourceName)
	c.string(&a.Principal)
	c.string(&a.Host)
	integer(c, &a.Operation)
	integer(c, &a.Permission)
}

// RemoveACLRecord removes an access rule.
type RemoveACLRecord struct{ ACL }

// QuotaRecord replaces all the limits of an entity.
type QuotaRecord struct{ Quota }

func (r *QuotaRecord) fields(c *codec) {
	dictionary(c, &r.Entity, (*codec).nullableString)
	dictionary(c, &r.Values, (*codec).float)
}

// CredentialRecord sets a user's SCRAM credential for one mechanism.
type CredentialRecord struct{ Credential }

func (r *CredentialRecord) fields(c *codec) {
	c.string(&r.User)
	integer(c, &r.Mechanism)
	integer(c, &r.Iterations)
	c.bytes(&r.Salt)
	c.bytes(&r.StoredKey)
	c.bytes(&r.ServerKey)
}

// RemoveCredentialRecord removes a user's SCRAM credential for one mechanism.
type RemoveCredentialRecord struct {
	User      string
	Mechanism int8
}

func (r *RemoveCredentialRecord) fields(c *codec) {
	c.string(&r.User)
	integer(c, &r.Mechanism)
}
