// Package metadata defines the records of the cluster's Raft log and the
// immutable image that they fold into.
package metadata

import (
	"io"
	"iter"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// NoLeader is the leader of a partition that is offline.
const NoLeader int32 = -1

// Image is the cluster's metadata after some prefix of the Raft log. Nothing
// reachable from it is ever modified, so it is read without locks, and what a
// change leaves alone keeps its pointer.
type Image struct{}

// Empty returns the image before the first record.
func Empty() *Image { panic("unbuilt") }

// Index returns the Raft index of the last entry applied.
func (m *Image) Index() uint64     { panic("unbuilt") }
func (m *Image) ClusterID() string { panic("unbuilt") }

// Broker returns a registered broker, or nil.
func (m *Image) Broker(id int32) *Broker { panic("unbuilt") }

// Brokers returns every registered broker, fenced or not, by id.
func (m *Image) Brokers() []*Broker { panic("unbuilt") }

// Topic and TopicByID return nil for a topic that does not exist.
func (m *Image) Topic(name string) *Topic          { panic("unbuilt") }
func (m *Image) TopicByID(id protocol.UUID) *Topic { panic("unbuilt") }
func (m *Image) Topics() iter.Seq[*Topic]          { panic("unbuilt") }

// Configs returns a resource's dynamic settings. The broker named "" holds
// the cluster-wide ones.
func (m *Image) Configs(kind kmsg.ConfigResourceType, name string) map[string]string {
	panic("unbuilt")
}

// Feature returns the finalized level of a feature such as transaction.version.
func (m *Image) Feature(name string) int16 { panic("unbuilt") }

// Features returns every finalized level.
func (m *Image) Features() map[string]int16 { panic("unbuilt") }

func (m *Image) ACLs() iter.Seq[ACL]      { panic("unbuilt") }
func (m *Image) Quotas() iter.Seq[*Quota] { panic("unbuilt") }

// Credential returns a user's SCRAM credential for a mechanism, or nil.
func (m *Image) Credential(user string, mechanism int8) *Credential { panic("unbuilt") }
func (m *Image) Credentials() iter.Seq[*Credential]                 { panic("unbuilt") }

// Broker is a broker's registration.
type Broker struct {
	ID    int32
	Epoch int64
	// Incarnation is new with each start; DirectoryID with each new disk.
	Incarnation, DirectoryID protocol.UUID
	Rack                     string
	Endpoints                []Endpoint
	Fenced, ShuttingDown     bool
}

// Endpoint is where a broker's listener is reached.
type Endpoint struct {
	Listener string
	Host     string
	Port     int32
	// Guessed says that no advertised listener named Host, so a client may be
	// told the host that it has already reached.
	Guessed bool
}

// Topic is a topic and its partitions, by index.
type Topic struct {
	Name       string
	ID         protocol.UUID
	Partitions []*Partition
}

// Partition is the state that the controller keeps for a partition.
type Partition struct {
	Leader, LeaderEpoch, PartitionEpoch int32
	Replicas, ISR, ELR, LastKnownELR    []int32
	Adding, Removing                    []int32
	// Offline lists the replicas whose log has failed.
	Offline []int32
}

// ACL is one access rule.
type ACL struct {
	ResourceType    kmsg.ACLResourceType
	ResourceName    string
	PatternType     kmsg.ACLResourcePatternType
	Principal, Host string
	Operation       kmsg.ACLOperation
	Permission      kmsg.ACLPermissionType
}

// Quota holds the limits of one entity.
type Quota struct {
	// Entity maps "user", "client-id" or "ip" to a name; nil is the default entity.
	Entity map[string]*string
	Values map[string]float64
}

// Credential is what a broker needs to check a SCRAM login.
type Credential struct {
	User                       string
	Mechanism                  int8
	Iterations                 int32
	Salt, StoredKey, ServerKey []byte
}

// Record is one change to the metadata. The records of one Raft entry take
// effect together.
type Record interface{ isRecord() }

// Encode returns the Raft entry for records, and Decode reverses it.
func Encode(records []Record) []byte        { panic("unbuilt") }
func Decode(entry []byte) ([]Record, error) { panic("unbuilt") }

// Apply returns the image after the entry at a Raft index, at a cost that
// follows the size of the change and not that of the cluster.
func (m *Image) Apply(index uint64, records []Record) (Change, error) { panic("unbuilt") }

// WriteSnapshot writes the whole image, and ReadSnapshot reverses it.
func (m *Image) WriteSnapshot(io.Writer) error { panic("unbuilt") }
func ReadSnapshot(io.Reader) (*Image, error)   { panic("unbuilt") }

// Change leads from one image to a later one.
type Change struct {
	Old, New *Image
	// Topics lists the topics that were created or deleted, or whose partitions
	// or settings changed.
	Topics []protocol.UUID
	// These say which other parts changed.
	Brokers, BrokerConfigs, GroupConfigs, Features, ACLs, Quotas bool
}

// Diff returns the change between any two images, as after a snapshot.
func Diff(from, to *Image) Change { panic("unbuilt") }
