package protocol

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
)

// A marker's key is a version and one of these, both int16. Its value is a
// version and the coordinator's epoch.
const (
	abortControl  = 0
	commitControl = 1
)

// Marker ends a transaction in one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	CoordinatorEpoch int32
	Commit           bool
}

// Batch encodes the marker as a control batch.
func (m Marker) Batch(timestamp int64) Batch {
	key := []byte{0, 0, 0, abortControl}
	if m.Commit {
		key[3] = commitControl
	}
	builder := Builder{Producer: &Producer{ID: m.ProducerID, Epoch: m.ProducerEpoch, BaseSequence: -1, Transactional: true}}
	builder.Add(Record{Timestamp: timestamp, Key: key, Value: kbin.AppendInt32([]byte{0, 0}, m.CoordinatorEpoch)})
	batch := builder.Finish()
	batch.set(controlFlag)
	return batch.seal()
}

// Marker decodes a control batch. It reports false for data, for a control
// batch of another kind, and for one that compaction has emptied.
func (b Batch) Marker() (marker Marker, ok bool, err error) {
	if !b.IsControl() {
		return Marker{}, false, nil
	}
	records := b.Records()
	record := records.Next()
	if record == nil {
		return Marker{}, false, records.Close()
	}
	defer records.Close()

	key, value := kbin.Reader{Src: record.Key}, kbin.Reader{Src: record.Value}
	keyVersion, kind := key.Int16(), key.Int16()
	if !key.Ok() || keyVersion < 0 {
		return Marker{}, false, Errorf(kerr.InvalidRecord, "control record has the malformed key %x", record.Key)
	}
	if kind != abortControl && kind != commitControl {
		return Marker{}, false, nil
	}
	valueVersion, coordinatorEpoch := value.Int16(), value.Int32()
	if !value.Ok() || valueVersion < 0 {
		return Marker{}, false, Errorf(kerr.InvalidRecord, "transaction marker has the malformed value %x", record.Value)
	}
	return Marker{b.ProducerID(), b.ProducerEpoch(), coordinatorEpoch, kind == commitControl}, true, nil
}
