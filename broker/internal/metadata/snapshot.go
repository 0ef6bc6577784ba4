package metadata

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
)

// A snapshot is the one entry that builds the image from nothing:
//
//	"KLMS" | version (1 byte) | Raft index (8) | records | CRC-32 of all before (4)
//
// Numbers of fixed width are big-endian.
const (
	snapshotMagic       = "KLMS"
	snapshotVersion     = 0
	snapshotHeaderBytes = len(snapshotMagic) + 1 + 8
)

// WriteSnapshot writes the whole image. Equal images give equal bytes.
func (m *Image) WriteSnapshot(w io.Writer) error {
	c := codec{written: append([]byte(snapshotMagic), snapshotVersion)}
	c.written = binary.BigEndian.AppendUint64(c.written, m.index)
	var err error
	m.eachRecord(func(record Record) {
		// Any node of the cluster may be sent the snapshot.
		err = cmp.Or(err, checkForm(record, max(m.clusterVersion, OldestVersion)))
		c.writeRecord(record)
	})
	if err != nil {
		return fmt.Errorf("writing a metadata snapshot: %w", err)
	}
	_, err = w.Write(binary.BigEndian.AppendUint32(c.written, crc32.ChecksumIEEE(c.written)))
	return err
}

// eachRecord emits the records that lead from the empty image to m.
func (m *Image) eachRecord(emit func(Record)) {
	// The version comes first, so that a node that is too old says so in those words.
	if m.clusterVersion > 0 {
		emit(&ClusterVersionRecord{Version: m.clusterVersion})
	}
	for _, nodeID := range slices.Sorted(maps.Keys(m.nodeVersions)) {
		emit(&NodeVersionsRecord{NodeID: nodeID, Supports: m.nodeVersions[nodeID]})
	}
	for _, nodeID := range slices.Sorted(maps.Keys(m.voters)) {
		emit(new(m.voters[nodeID]))
	}
	emit(&ClusterRecord{ID: m.clusterID})
	emit(&ProducerIDsRecord{Next: m.nextProducerID})
	for _, name := range slices.Sorted(maps.Keys(m.features)) {
		emit(&FeatureRecord{Name: name, Level: m.features[name]})
	}
	for _, broker := range m.brokers {
		emit(&BrokerRecord{Broker: *broker})
	}
	for topic := range m.Topics() {
		emit(&TopicRecord{Name: topic.Name, ID: topic.ID})
		if topic.Grows {
			emit(&TopicGrowthRecord{ID: topic.ID, Grows: true})
		}
		if topic.Mirroring != nil {
			emit(&MirroringRecord{TopicID: topic.ID, Mirroring: *topic.Mirroring})
		}
		for index, partition := range topic.Partitions {
			emit(&PartitionRecord{TopicID: topic.ID, Index: int32(index), Partition: *partition})
		}
	}
	if len(m.deletedTopics) > 0 {
		emit(&DeletedTopicsRecord{IDs: m.deletedTopics})
	}
	for record := range m.configs.values() {
		emit(record)
	}
	for acl := range m.ACLs() {
		emit(&ACLRecord{ACL: acl})
	}
	for quota := range m.Quotas() {
		emit(&QuotaRecord{Quota: *quota})
	}
	for credential := range m.Credentials() {
		emit(&CredentialRecord{Credential: *credential})
	}
	for token := range m.DelegationTokens() {
		emit(&DelegationTokenRecord{DelegationToken: *token})
	}
	for mirror := range m.Mirrors() {
		emit(&MirrorRecord{Mirror: *mirror})
	}
}

// ReadSnapshot reads r to its end, and returns the image that was written to it.
func ReadSnapshot(r io.Reader) (*Image, error) {
	snapshot, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("reading the metadata snapshot: %w", err)
	}
	end := len(snapshot) - crc32.Size
	if end < snapshotHeaderBytes || !bytes.HasPrefix(snapshot, []byte(snapshotMagic)) {
		return nil, errors.New("not a metadata snapshot")
	}
	if version := snapshot[len(snapshotMagic)]; version != snapshotVersion {
		return nil, fmt.Errorf("metadata snapshot of version %d: %w", version, ErrTooNew)
	}
	if crc32.ChecksumIEEE(snapshot[:end]) != binary.BigEndian.Uint32(snapshot[end:]) {
		return nil, errors.New("the metadata snapshot is damaged: its checksum does not match")
	}
	records, err := Decode(snapshot[snapshotHeaderBytes:end])
	if err != nil {
		return nil, err
	}
	change, err := Empty().Apply(binary.BigEndian.Uint64(snapshot[len(snapshotMagic)+1:]), records)
	return change.New, err
}
