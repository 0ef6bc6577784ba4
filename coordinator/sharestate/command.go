package sharestate

import (
	"strconv"

	"github.com/klamm/klamm/protocol"
)

// Key names a share-partition: one group's view of one partition.
type Key struct {
	Group     string
	TopicID   protocol.UUID
	Partition int32
}

// String returns the text whose hash picks the key's coordinator.
func (k Key) String() string {
	return k.Group + ":" + k.TopicID.String() + ":" + strconv.Itoa(int(k.Partition))
}

// Unset is the start offset of a share-partition that nobody has read yet, and
// the count of one whose count is not known.
const Unset = -1

// Batch is a run of offsets that have fared alike.
type Batch struct {
	FirstOffset, LastOffset int64
	// DeliveryState is numbered as in Kafka, so that a later state is a higher one.
	DeliveryState int8
	DeliveryCount int16
}

// Progress is how far a group has come in a partition.
type Progress struct {
	// StateEpoch rises when the start offset is reset, and LeaderEpoch when the
	// partition has a new leader. Either fences the writes of those before.
	StateEpoch, LeaderEpoch int32
	// StartOffset is the first offset that the group is not done with.
	StartOffset int64
	// DeliveryCompleteCount counts the later offsets that it is done with.
	DeliveryCompleteCount int32
	// Batches are in order, and leave out what has never come back from a consumer.
	Batches []Batch
}

// Operation is what a [Command] does.
type Operation int8

// The operations. Each may be repeated without harm.
const (
	// Create gives a share-partition a state with no start offset, unless it has one.
	Create Operation = iota + 1
	// Reset begins the command's state epoch at its start offset.
	Reset
	// Claim returns the state to the leader in the command's epoch, and fences earlier ones.
	Claim
	// Write merges a leader's changes into the state.
	Write
	// Summarize returns the state without its batches, or an unset one if there is none.
	Summarize
	// Delete removes the state, if there is any.
	Delete
)

// Command is one operation on one share-partition.
type Command struct {
	Operation Operation
	Key
	Progress
}

// Result is the outcome of a [Command].
type Result struct {
	Progress
	Err error
}
