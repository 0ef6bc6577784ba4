package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/klamm/klamm/protocol"
)

const (
	// version is raised by a change that an older release would misread.
	version = 1
	// The manifest of every version begins as versionFormat says.
	versionFormat = "klamm-backup %d"
	headerFormat  = versionFormat + " %x\n"
)

// Manifest is a cluster as of one consistent cut.
type Manifest struct {
	ClusterID string `json:"clusterId"`
	// Taken is when the cut began, on the clock of the machine that took the backup.
	Taken          time.Time `json:"taken"`
	NextProducerID int64     `json:"nextProducerId"`
	// Metadata holds the feature levels, settings, ACLs, SCRAM credentials and
	// quotas, encoded as an entry of the metadata log is.
	Metadata []byte  `json:"metadata"`
	Topics   []Topic `json:"topics"`
	Groups   []Group `json:"groups"`
	// LeftOut names what the cluster had and the backup lacks.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Topic has its partitions by index. Those of a coordinator's topic are empty.
type Topic struct {
	Name string        `json:"name"`
	ID   protocol.UUID `json:"id"`
	// Replicated says that it had more than one replica, or was waiting for brokers to get them.
	Replicated        bool        `json:"replicated"`
	DeleteRetentionMs int64       `json:"deleteRetentionMs"`
	Partitions        []Partition `json:"partitions"`
}

// Partition holds the offsets from StartOffset up to EndOffset.
type Partition struct {
	StartOffset int64 `json:"startOffset"`
	EndOffset   int64 `json:"endOffset"`
	// LeaderEpoch is the partition's at the cut, and LastEpoch that of its last batch.
	LeaderEpoch int32  `json:"leaderEpoch"`
	LastEpoch   int32  `json:"lastEpoch"`
	Files       []File `json:"files,omitempty"`
}

// File is a run of a partition's batches.
type File struct {
	Number uint64 `json:"number"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// EndOffset follows its last batch.
	EndOffset int64 `json:"endOffset"`
}

// Group is a group's committed offsets, or a share group's start offsets. Its id and
// the offsets' metadata are bytes, because clients may send any, and JSON's strings cannot hold them.
type Group struct {
	ID      []byte   `json:"id"`
	Share   bool     `json:"share,omitempty"`
	Offsets []Offset `json:"offsets"`
}

// Offset is a group's position in one partition.
type Offset struct {
	TopicID     protocol.UUID `json:"topicId"`
	Partition   int32         `json:"partition"`
	Offset      int64         `json:"offset"`
	LeaderEpoch int32         `json:"leaderEpoch"`
	Metadata    []byte        `json:"metadata,omitempty"`
}

// Partitions yields every partition with its name.
func (m *Manifest) Partitions() iter.Seq2[protocol.TopicPartition, *Partition] {
	return func(yield func(protocol.TopicPartition, *Partition) bool) {
		for _, topic := range m.Topics {
			for i := range topic.Partitions {
				if !yield(protocol.TopicPartition{Topic: topic.Name, Partition: int32(i)}, &topic.Partitions[i]) {
					return
				}
			}
		}
	}
}

// Bytes returns the size of the partition's batches.
func (p *Partition) Bytes() (total int64) {
	for _, file := range p.Files {
		total += file.Bytes
	}
	return total
}

// Summary says what a backup holds, apart from the coordinators' topics.
type Summary struct {
	ClusterID  string    `json:"clusterId"`
	Taken      time.Time `json:"taken"`
	Topics     int       `json:"topics"`
	Partitions int       `json:"partitions"`
	Groups     int       `json:"groups"`
	Bytes      int64     `json:"bytes"`
	LeftOut    []string  `json:"leftOut"`
}

// Summary counts what the manifest names.
func (m *Manifest) Summary() Summary {
	s := Summary{ClusterID: m.ClusterID, Taken: m.Taken, Groups: len(m.Groups), LeftOut: append([]string{}, m.LeftOut...)}
	for name, p := range m.Partitions() {
		if protocol.IsInternalTopic(name.Topic) {
			continue
		}
		if name.Partition == 0 {
			s.Topics++
		}
		s.Partitions++
		s.Bytes += p.Bytes()
	}
	return s
}

func (m *Manifest) encode() ([]byte, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	body, err := json.Marshal(m)
	return seal(append(body, '\n')), err
}

func seal(body []byte) []byte {
	return append(fmt.Appendf(nil, headerFormat, version, sha256.Sum256(body)), body...)
}

func parseManifest(content []byte) (*Manifest, error) {
	header, body, _ := bytes.Cut(content, []byte("\n"))
	var written int
	if _, err := fmt.Sscanf(string(header), versionFormat, &written); err != nil {
		return nil, errors.New("it does not begin as a manifest does")
	}
	if written > version {
		return nil, fmt.Errorf("it is in format %d, and this release reads up to format %d; use a later release", written, version)
	}
	if !bytes.Equal(content, seal(body)) {
		return nil, errors.New("it is damaged: its checksum does not match")
	}
	m := new(Manifest)
	if err := json.Unmarshal(body, m); err != nil {
		return nil, err
	}
	return m, m.check()
}
