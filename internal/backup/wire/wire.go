// Package wire holds what a backup asks of a broker, beyond fetching.
//
// Question and answer are JSON, in a tagged field of DescribeCluster. Clients send no
// request that a broker has not advertised, so an API of Klamm's own would not do. Kafka, and a
// Klamm from before backups, pass over the field and answer without it.
package wire

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/protocol"
)

const tag = 32010

// Set adds a question or an answer to a message.
func Set(tags *kmsg.Tags, encoded []byte) { tags.Set(tag, encoded) }

// Get returns a message's question or answer, and whether it has one.
func Get(tags *kmsg.Tags) (encoded []byte, found bool) {
	tags.Each(func(number uint32, field []byte) {
		if number == tag {
			encoded, found = field, true
		}
	})
	return encoded, found
}

// Step says what a broker is to do.
type Step string

// The steps, with the type of each one's answer.
const (
	ReadCatalog Step = "catalog" // Catalog
	// ReadLogs pauses compaction too.
	ReadLogs         Step = "logs"   // []Log
	ReadGroups       Step = "groups" // Groups
	PauseCompaction  Step = "pause"
	ResumeCompaction Step = "resume"
	HoldCommits      Step = "hold"
	// ReleaseCommits is answered with the partitions of __transaction_state that
	// the broker has led and held all along.
	ReleaseCommits Step = "release" // []int32
	// CutSources takes a cut of the mirrors' sources, and waits for the copies to reach it.
	CutSources Step = "sources" // Sources
)

// PauseLength is how long compaction stays paused unless the pause is renewed or ended.
const PauseLength = 15 * time.Second

// Question asks for a step.
type Question struct {
	Step Step
	// Hold ties ReleaseCommits to its HoldCommits.
	Hold protocol.UUID
}

// Catalog is the cluster's metadata, with every change that was acknowledged before the question.
type Catalog struct {
	// These are as in [archive.Manifest].
	ClusterID      string
	NextProducerID int64
	Metadata       []byte
	LeftOut        []string

	Topics []Topic
	// Copying counts those to which a mirror may still add.
	Copying int
}

// Topic is a topic in the [Catalog].
type Topic struct {
	Name string
	ID   protocol.UUID
	// Leaders has each partition's, or -1.
	Leaders           []int32
	Replicated        bool
	Compacted         bool
	DeleteRetentionMs int64
}

// Topic returns the topic with a name. One that does not exist has no id and no leaders.
func (c *Catalog) Topic(name string) Topic {
	for _, topic := range c.Topics {
		if topic.Name == name {
			return topic
		}
	}
	return Topic{}
}

// Key names a partition.
type Key struct {
	TopicID   protocol.UUID
	Partition int32
}

// Log is a partition that the broker leads. Its high watermark is above all that had committed before the question.
type Log struct {
	Key
	LeaderEpoch                           int32
	StartOffset, HighWatermark, EndOffset int64
	SizeBytes                             int64
	// Compactions changes, within a leader epoch, whenever the cleaner replaces segments.
	Compactions int64
}

// End is where a mirrored partition's source ended at its cut.
type End struct {
	Key
	Offset int64
}

// Sources is a cut of each mirror's source that uses transactions: with these ends and offsets, each is whole.
type Sources struct {
	Ends   []End
	Groups []archive.Group
}

// Groups are those in some partitions of __consumer_offsets.
type Groups struct {
	Partitions []int32
	Groups     []archive.Group
}
