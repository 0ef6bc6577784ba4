package reference

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var decompressor = kgo.DefaultDecompressor()

// wholeBatches splits fetched records. Like a client, it ignores a batch that a
// byte limit has cut.
func wholeBatches(data []byte) (batches [][]byte) {
	for len(data) >= lengthEnd {
		size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthEnd-4:]))
		if size > len(data) {
			break
		}
		batches, data = append(batches, data[:size]), data[size:]
	}
	return batches
}

// spellBatches writes fetched batches much as a script does, after the offsets
// that each covers.
func (n *names) spellBatches(data []byte) string {
	var text strings.Builder
	for _, batch := range wholeBatches(data) {
		text.WriteString("(" + strings.Join(n.spellBatch(batch), " ") + ")")
	}
	if text.Len() == 0 {
		return empty
	}
	return text.String()
}

func (n *names) spellBatch(data []byte) []string {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(data) != nil || uint32(batch.CRC) != crc32.Checksum(data[crcEnd:], castagnoli) {
		return []string{"corrupt"}
	}
	words := []string{fmt.Sprintf("%d..%d", batch.FirstOffset, batch.FirstOffset+int64(batch.LastOffsetDelta))}
	note := func(unusual bool, format string, arguments ...any) {
		if unusual {
			words = append(words, fmt.Sprintf(format, arguments...))
		}
	}
	codec := batch.Attributes & codecBits
	note(codec != 0, "%s", codecNames[min(int(codec), len(codecNames)-1)])
	note(batch.Attributes&transactionalFlag != 0, "txn")
	note(batch.Attributes&logAppendTimeFlag != 0, "appended")
	note(batch.Attributes > controlFlag|transactionalFlag|logAppendTimeFlag|codecBits, "Attributes=%d", batch.Attributes)
	note(batch.PartitionLeaderEpoch != 0, "PartitionLeaderEpoch=%d", batch.PartitionLeaderEpoch)
	note(batch.NumRecords != batch.LastOffsetDelta+1, "NumRecords=%d", batch.NumRecords)
	note(batch.MaxTimestamp != n.epoch, "MaxTimestamp=%s", n.spellTime(batch.MaxTimestamp))
	note(batch.ProducerID != -1, "ProducerID=%s", n.spellNumber("ProducerID", batch.ProducerID))
	note(batch.ProducerEpoch != -1, "ProducerEpoch=%d", batch.ProducerEpoch)
	note(batch.FirstSequence != -1, "seq=%d", batch.FirstSequence)

	records, err := decompressor.Decompress(batch.Records, kgo.CompressionCodecType(codec))
	for index := int32(0); err == nil && len(records) > 0; index++ {
		length, width := binary.Varint(records)
		var record kmsg.Record
		if length <= 0 || length > int64(len(records)-width) || record.ReadFrom(records[:width+int(length)]) != nil {
			break
		}
		words = append(words, n.spellRecord(&batch, &record, index))
		records = records[width+int(length):]
	}
	note(err != nil || len(records) > 0, "unreadable")
	return words
}

func (n *names) spellRecord(batch *kmsg.RecordBatch, record *kmsg.Record, index int32) string {
	if batch.Attributes&controlFlag != 0 {
		var key kmsg.ControlRecordKey
		var marker kmsg.EndTxnMarker
		if key.ReadFrom(record.Key) == nil && marker.ReadFrom(record.Value) == nil {
			return fmt.Sprintf("%s CoordinatorEpoch=%d", key.Type, marker.CoordinatorEpoch)
		}
	}
	text := n.spellPair(record.Key, record.Value)
	for _, header := range record.Headers {
		text += ";" + n.spellPair([]byte(header.Key), header.Value)
	}
	// With the broker's time in the batch, clients ignore the records' own.
	if at := batch.FirstTimestamp + record.TimestampDelta64; at != n.epoch && batch.Attributes&logAppendTimeFlag == 0 {
		text += "@" + n.spellTime(at)
	}
	if record.OffsetDelta != index {
		text += fmt.Sprintf("#%d", record.OffsetDelta)
	}
	return text
}

func (n *names) spellPair(key, value []byte) string {
	text := null
	if value != nil {
		text = n.spell(string(value))
	}
	if key != nil {
		text = n.spell(string(key)) + ":" + text
	}
	return text
}
