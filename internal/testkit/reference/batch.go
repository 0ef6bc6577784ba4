package reference

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Batches are written and read with franz-go's code and not with Klamm's, so
// that a fault in the latter cannot cancel itself out.

const (
	codecBits         = 0x07
	logAppendTimeFlag = 0x08
	transactionalFlag = 0x10
	controlFlag       = 0x20

	lengthEnd = 12 // a batch's length counts the bytes from here
	crcEnd    = 21 // and its CRC covers the bytes from here

	lastOffsetDeltaEnd = 27
)

var (
	codecNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	compressors = sync.OnceValue(func() (all []kgo.Compressor) {
		for _, codec := range []kgo.CompressionCodec{
			kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
		} {
			compressor, _ := kgo.DefaultCompressor(codec) // fails only for an unknown codec
			all = append(all, compressor)
		}
		return all
	})
)

// batches builds what a script writes as (a b key:c gzip)(d).
func (v values) batches(word string) ([]byte, error) {
	var data []byte
	for word != "" {
		end := wordEnd(word, ")")
		if word[0] != '(' || end == len(word) {
			return nil, fmt.Errorf("%q is not a batch in parentheses", word)
		}
		batch, err := v.batch(split(word[1:end], " "))
		if err != nil {
			return nil, err
		}
		data, word = append(data, batch...), word[end+1:]
	}
	return data, nil
}

// batch builds a well-formed batch, and then applies the words that spoil it.
func (v values) batch(words []string) ([]byte, error) {
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, LastOffsetDelta: -1,
		FirstTimestamp: v.names.epoch, MaxTimestamp: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	var overrides []string
	for _, word := range words {
		switch sequence, isSequence := strings.CutPrefix(word, "seq="); {
		case slices.Contains(codecNames, word):
			batch.Attributes |= int16(slices.Index(codecNames, word))
		case word == "txn":
			batch.Attributes |= transactionalFlag
		case word == "framed":
		case isSequence:
			overrides = slices.Insert(overrides, 0, "ProducerID=@", "ProducerEpoch=@", "FirstSequence="+sequence)
		case strings.Contains(word, "="):
			overrides = append(overrides, word)
		default:
			if err := v.addRecord(&batch, word); err != nil {
				return nil, err
			}
		}
	}
	if codec := batch.Attributes & codecBits; codec != 0 {
		batch.Records, _ = compressors()[codec].Compress(new(bytes.Buffer), batch.Records)
	}
	if slices.Contains(words, "framed") { // snappy as Java writes it
		header := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
		batch.Records = append(binary.BigEndian.AppendUint32(header, uint32(len(batch.Records))), batch.Records...)
	}
	for _, word := range overrides {
		name, value, _ := strings.Cut(word, "=")
		target := reflect.ValueOf(&batch).Elem().FieldByName(name)
		if !target.IsValid() {
			return nil, fmt.Errorf("a batch has no field %s", name)
		}
		if err := v.assign(target, name, value); err != nil {
			return nil, err
		}
	}
	data := batch.AppendTo(nil)
	if batch.Length == 0 {
		binary.BigEndian.PutUint32(data[lengthEnd-4:], uint32(len(data)-lengthEnd))
	}
	if batch.CRC == 0 {
		binary.BigEndian.PutUint32(data[crcEnd-4:], crc32.Checksum(data[crcEnd:], castagnoli))
	}
	return data, nil
}

// addRecord adds what a script writes as key:value;header:value@T+5#offsetDelta,
// where all but the value may be left out.
func (v values) addRecord(batch *kmsg.RecordBatch, word string) (err error) {
	timestamp, offsetDelta := v.names.epoch, int64(batch.NumRecords)
	word, delta, hasDelta := strings.Cut(word, "#")
	if hasDelta {
		if offsetDelta, err = v.number(delta); err != nil {
			return err
		}
	}
	word, at, hasTime := strings.Cut(word, "@")
	if hasTime {
		if timestamp, err = v.number(at); err != nil {
			return err
		}
	}
	if batch.NumRecords == 0 {
		batch.FirstTimestamp = timestamp
	}
	record := kmsg.Record{OffsetDelta: int32(offsetDelta), TimestampDelta64: timestamp - batch.FirstTimestamp}
	parts := strings.Split(word, ";")
	record.Key, record.Value = v.pair(parts[0])
	for _, header := range parts[1:] {
		key, value := v.pair(header)
		record.Headers = append(record.Headers, kmsg.Header{Key: string(key), Value: value})
	}
	record.Length = int32(len(record.AppendTo(nil)) - 1) // less the length itself, one byte while it is 0

	batch.Records = record.AppendTo(batch.Records)
	batch.MaxTimestamp = max(batch.MaxTimestamp, timestamp)
	batch.NumRecords++
	batch.LastOffsetDelta++
	return nil
}

func (v values) pair(word string) (key, value []byte) {
	if first, second, hasKey := strings.Cut(word, ":"); hasKey {
		key, word = append([]byte{}, v.text(first)...), second
	}
	if word != null {
		value = append([]byte{}, v.text(word)...)
	}
	return key, value
}
