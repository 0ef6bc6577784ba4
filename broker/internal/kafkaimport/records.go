package kafkaimport

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// The value of a metadata record is three unsigned varints (a frame version, the
// record's type and its version) and then a message in the flexible encoding.
const (
	frameVersion = 1

	beginTransaction = 23
	endTransaction   = 24
	abortTransaction = 25
	// lastKnownType is Kafka 4.4's. Those up to it that have no reader say nothing
	// that outlives Kafka's process: fencing, features, controllers and the like.
	lastKnownType = 29
)

// recordReaders read each message only as far as they need.
var recordReaders = map[uint32]struct {
	maxVersion uint32
	read       func(*cluster, *kbin.Reader) error
}{
	0:  {4, (*cluster).registerBroker},
	1:  {0, (*cluster).unregisterBroker},
	2:  {0, (*cluster).addTopic},
	3:  {2, (*cluster).setPartition},
	4:  {0, (*cluster).setConfig},
	5:  {2, (*cluster).changePartition},
	9:  {0, (*cluster).removeTopic},
	10: {0, (*cluster).addToken},
	11: {0, (*cluster).setCredential},
	14: {0, (*cluster).setQuota},
	15: {0, (*cluster).setProducerIDs},
	18: {0, (*cluster).addACL},
	19: {0, (*cluster).removeACL},
	22: {0, (*cluster).removeCredential},
	26: {0, (*cluster).removeToken},
}

// apply takes in the value of one metadata record.
func (c *cluster) apply(value []byte) error {
	r := &kbin.Reader{Src: value}
	frame, kind, version := r.Uvarint(), r.Uvarint(), r.Uvarint()
	reader, needed := recordReaders[kind]
	switch {
	case !r.Ok() || frame != frameVersion:
		return errors.New("a record is not in the format of Kafka 3 or 4")
	case kind == beginTransaction:
		c.pending = [][]byte{}
	case kind == abortTransaction:
		c.pending = nil
	case kind == endTransaction:
		return c.commit()
	case c.pending != nil:
		c.pending = append(c.pending, bytes.Clone(value))
	case kind > lastKnownType:
		c.unknown[kind]++
	case needed && version > reader.maxVersion:
		return fmt.Errorf("a record of type %d has version %d, from a later Kafka than this release can import", kind, version)
	case needed:
		if err := reader.read(c, r); r.Ok() {
			return err
		}
		return fmt.Errorf("a record of type %d is cut short", kind)
	}
	return nil
}

func (c *cluster) commit() error {
	values := c.pending
	c.pending = nil
	for _, value := range values {
		if err := c.apply(value); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) registerBroker(r *kbin.Reader) error {
	c.brokers[r.Int32()] = true
	return nil
}

func (c *cluster) unregisterBroker(r *kbin.Reader) error {
	delete(c.brokers, r.Int32())
	return nil
}

func (c *cluster) addTopic(r *kbin.Reader) error {
	name, id := r.CompactString(), r.Uuid()
	c.topics[id] = &topic{name: name, partitions: map[int32]*assignment{}}
	// The name becomes part of a path.
	return protocol.CheckTopicName(name)
}

func (c *cluster) topic(id protocol.UUID) (*topic, error) {
	if t := c.topics[id]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("a record names topic id %s, which no topic has", id)
}

func (c *cluster) removeTopic(r *kbin.Reader) error {
	id := r.Uuid()
	t, err := c.topic(id)
	if err == nil {
		delete(c.topics, id)
		delete(c.settings, resource{kmsg.ConfigResourceTypeTopic, t.name})
	}
	return err
}

func (c *cluster) setPartition(r *kbin.Reader) error {
	index, id, replicas := r.Int32(), r.Uuid(), readBrokers(r)
	for range 3 {
		readBrokers(r) // in sync, leaving and joining
	}
	r.Int32() // the leader
	leaderEpoch := r.Int32()
	t, err := c.topic(id)
	if err == nil {
		t.partitions[index] = &assignment{replicas: replicas, leaderEpoch: leaderEpoch}
	}
	return err
}

// changePartition follows Kafka in counting leader epochs, which the record does not spell out.
func (c *cluster) changePartition(r *kbin.Reader) error {
	const leaderTag, replicasTag, sameLeader = 1, 2, -2
	index := r.Int32()
	t, err := c.topic(r.Uuid())
	if err != nil {
		return err
	}
	p := t.partitions[index]
	if p == nil {
		return fmt.Errorf("a record changes partition %d of %s, which does not exist", index, t.name)
	}
	return readTags(r, func(tag uint32, field *kbin.Reader) {
		if tag == leaderTag && field.Int32() != sameLeader {
			p.leaderEpoch++
		} else if tag == replicasTag {
			p.replicas = append(p.replicas[:0], readBrokers(field)...)
		}
	})
}

func (c *cluster) setConfig(r *kbin.Reader) error {
	owner := resource{kmsg.ConfigResourceType(r.Int8()), r.CompactString()}
	key, value := r.CompactString(), r.CompactNullableString()
	if value == nil {
		delete(c.settings[owner], key)
		return nil
	}
	if c.settings[owner] == nil {
		c.settings[owner] = map[string]string{}
	}
	c.settings[owner][key] = *value
	return nil
}

func (c *cluster) setProducerIDs(r *kbin.Reader) error {
	_, _, next := r.Int32(), r.Int64(), r.Int64() // a broker and its epoch come first
	c.nextProducerID = max(c.nextProducerID, next)
	return nil
}

func (c *cluster) addACL(r *kbin.Reader) error {
	id := r.Uuid()
	c.acls[id] = metadata.ACL{
		ResourceType: kmsg.ACLResourceType(r.Int8()), ResourceName: r.CompactString(), PatternType: kmsg.ACLResourcePatternType(r.Int8()),
		Principal: r.CompactString(), Host: r.CompactString(),
		Operation: kmsg.ACLOperation(r.Int8()), Permission: kmsg.ACLPermissionType(r.Int8()),
	}
	return nil
}

func (c *cluster) removeACL(r *kbin.Reader) error {
	delete(c.acls, r.Uuid())
	return nil
}

func (c *cluster) setCredential(r *kbin.Reader) error {
	credential := metadata.Credential{
		User: r.CompactString(), Mechanism: r.Int8(),
		Salt: bytes.Clone(r.CompactBytes()), StoredKey: bytes.Clone(r.CompactBytes()), ServerKey: bytes.Clone(r.CompactBytes()),
		Iterations: r.Int32(),
	}
	c.credentials[login{credential.User, credential.Mechanism}] = credential
	return nil
}

func (c *cluster) removeCredential(r *kbin.Reader) error {
	delete(c.credentials, login{r.CompactString(), r.Int8()})
	return nil
}

func (c *cluster) setQuota(r *kbin.Reader) error {
	entity := map[string]*string{}
	for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
		part, name := r.CompactString(), r.CompactNullableString()
		entity[part] = name
		if err := readTags(r, func(uint32, *kbin.Reader) {}); err != nil {
			return err
		}
	}
	quota, known := c.quotas[metadata.EntityKey(entity)]
	if !known {
		quota = metadata.Quota{Entity: entity, Values: map[string]float64{}}
		c.quotas[metadata.EntityKey(entity)] = quota
	}
	if key, value, remove := r.CompactString(), r.Float64(), r.Bool(); remove {
		delete(quota.Values, key)
	} else {
		quota.Values[key] = value
	}
	return nil
}

func (c *cluster) addToken(r *kbin.Reader) error {
	token := metadata.DelegationToken{Owner: r.CompactString(), Requester: r.CompactString()}
	for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
		token.Renewers = append(token.Renewers, r.CompactString())
	}
	token.IssueTimestamp, token.MaxTimestamp, token.ExpiryTimestamp, token.ID = r.Int64(), r.Int64(), r.Int64(), r.CompactString()
	c.tokens[token.ID] = token
	return nil
}

func (c *cluster) removeToken(r *kbin.Reader) error {
	delete(c.tokens, r.CompactString())
	return nil
}

func readBrokers(r *kbin.Reader) (ids []int32) {
	for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
		ids = append(ids, r.Int32())
	}
	return ids
}

func readTags(r *kbin.Reader, read func(tag uint32, field *kbin.Reader)) error {
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		tag, field := r.Uvarint(), &kbin.Reader{Src: r.Span(int(r.Uvarint()))}
		if read(tag, field); !field.Ok() {
			return fmt.Errorf("a record's field %d is cut short", tag)
		}
	}
	return nil
}
