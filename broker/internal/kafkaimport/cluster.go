package kafkaimport

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// cluster is what Kafka's metadata records add up to, as far as an import cares.
type cluster struct {
	brokers        map[int32]bool
	topics         map[protocol.UUID]*topic
	settings       map[resource]map[string]string
	acls           map[protocol.UUID]metadata.ACL
	credentials    map[login]metadata.Credential
	quotas         map[string]metadata.Quota
	nextProducerID int64
	tokens         map[string]metadata.DelegationToken
	// unknown counts the records of each type that this release has not heard of.
	unknown map[uint32]int

	nextOffset int64
	// pending holds the records of a metadata transaction that has not ended. It is nil outside one.
	pending [][]byte
	// torn says where the log ends in an unfinished write, if it does.
	torn error
}

type topic struct {
	name       string
	partitions map[int32]*assignment
}

type assignment struct {
	replicas    []int32
	leaderEpoch int32
}

type resource struct {
	kind kmsg.ConfigResourceType
	name string
}

type login struct {
	user      string
	mechanism int8
}

func newCluster() *cluster {
	return &cluster{
		brokers: map[int32]bool{}, topics: map[protocol.UUID]*topic{}, settings: map[resource]map[string]string{},
		acls: map[protocol.UUID]metadata.ACL{}, credentials: map[login]metadata.Credential{}, quotas: map[string]metadata.Quota{},
		tokens: map[string]metadata.DelegationToken{}, unknown: map[uint32]int{},
	}
}

// checkAlone refuses a cluster in which another broker may hold records.
func (c *cluster) checkAlone(nodeID int32) error {
	brokers := maps.Clone(c.brokers)
	for _, t := range c.topics {
		for _, p := range t.partitions {
			for _, replica := range p.replicas {
				brokers[replica] = true
			}
		}
	}
	if delete(brokers, nodeID); len(brokers) > 0 {
		return fmt.Errorf("this is node %d of a cluster with other brokers, %v, and only a Kafka of one broker can be imported; "+
			"move every partition to one broker and unregister the rest, or copy the topics with MirrorMaker", nodeID, slices.Sorted(maps.Keys(brokers)))
	}
	return nil
}

// unread names the metadata that Klamm has no place for.
func (c *cluster) unread() (things []string) {
	for _, kind := range slices.Sorted(maps.Keys(c.unknown)) {
		things = append(things, fmt.Sprintf("metadata records of type %d, which this release does not know (%d)", kind, c.unknown[kind]))
	}
	if len(c.pending) > 0 {
		things = append(things, "a change of metadata that Kafka had begun and not finished")
	}
	if c.torn != nil {
		things = append(things, fmt.Sprintf("the end of the metadata log (%v)", c.torn))
	}
	return things
}
