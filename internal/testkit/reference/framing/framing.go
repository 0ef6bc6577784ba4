// Package framing lists the ways in which a producer can frame compressed
// records, well and badly, each with the answer of Apache Kafka.
//
// `compat-tests/run reference -run Framing` holds the answers against real Kafka,
// and the protocol package's tests hold Klamm against them. Nothing here uses
// Klamm's codecs, so a fault in those cannot cancel itself out.
package framing

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Case is one batch.
type Case struct {
	Name  string
	Batch []byte
	// Values are those of the records that the batch is meant to hold.
	Values [][]byte
	Outcome
}

// Outcome is what becomes of a batch.
type Outcome struct {
	// Refusal is Kafka's error, or nil if it takes the batch.
	Refusal *kerr.Error
	// Reframed says that Klamm stores the records framed afresh, as not every
	// client could read the batch.
	Reframed bool
	// OnceStored says that Klamm's first release took the batch though Kafka does not.
	OnceStored bool
}

var (
	taken    = Outcome{}
	reframed = Outcome{Reframed: true}
	// broken is for a stream that Kafka's codec throws on.
	broken = Outcome{Refusal: kerr.UnknownServerError}
	// miscounted is for a stream in which Kafka finds too few records, or too many.
	miscounted = Outcome{Refusal: kerr.InvalidRecord}
)

func (o Outcome) butOnceStored() Outcome {
	o.OnceStored = true
	return o
}

// Cases returns them all. Record i of each has the key "key i" and the timestamp Timestamp+i.
func Cases() []Case {
	return slices.Concat(gzipCases(), snappyCases(), lz4Cases(), zstdCases())
}

// Timestamp is that of each batch's first record.
const Timestamp = 1_700_000_000_000

// content is records before compression.
type content struct {
	plain  []byte
	values [][]byte
	// half is where a record in the middle begins.
	half int
}

func newContent(count int) (c content) {
	for i := range count {
		value := fmt.Appendf(nil, `{"order":%d,"state":"paid","note":"%0100d"}`, i, i*7919)
		record := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: int64(i), Key: fmt.Appendf(nil, "key %d", i), Value: value}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // less the length itself, one byte while it is 0
		if i == count/2 {
			c.half = len(c.plain)
		}
		c.plain, c.values = record.AppendTo(c.plain), append(c.values, value)
	}
	return c
}

// small fits any codec's block, and large fills several.
func contents() (small, large content) { return newContent(10), newContent(2000) }

// list gathers the cases of one codec.
type list struct {
	name  string
	codec int16
	cases []Case
}

func (l *list) add(name string, c content, outcome Outcome, parts ...[]byte) {
	const lengthEnd, crcEnd = 12, 21
	count := int32(len(c.values))
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: l.codec, LastOffsetDelta: count - 1, NumRecords: count,
		FirstTimestamp: Timestamp, MaxTimestamp: Timestamp + int64(count) - 1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		Records: slices.Concat(parts...),
	}
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[lengthEnd-4:], uint32(len(data)-lengthEnd))
	binary.BigEndian.PutUint32(data[crcEnd-4:], crc32.Checksum(data[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))
	l.cases = append(l.cases, Case{Name: l.name + " " + name, Batch: data, Values: c.values, Outcome: outcome})
}

// addCuts adds a stream without its last byte, without its last two, and so on,
// and then cut at a few places further in. Kafka throws on each.
func (l *list) addCuts(name string, c content, stream []byte) {
	for _, missing := range []int{1, 2, 3, 4, 5, 8, 9, 12, len(stream) / 2, len(stream) - 5, len(stream) - 2} {
		l.add(fmt.Sprintf("%s without its last %d bytes", name, missing), c, broken, stream[:len(stream)-missing])
	}
}

// flipped returns a copy with bits of one byte inverted; a negative position counts from the end.
func flipped(data []byte, at int, bits byte) []byte {
	data = slices.Clone(data)
	data[(at+len(data))%len(data)] ^= bits
	return data
}

func zeros(count int) []byte { return make([]byte, count) }

func le32(value int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(value)) }

// skippable returns the frame that lz4 and zstd both define for a user's own data.
func skippable(data string) []byte {
	return slices.Concat(le32(0x184D2A53), le32(len(data)), []byte(data))
}

var junk = []byte("these bytes belong to no frame of any codec")

func must[T any](value T, err error) T {
	check(err)
	return value
}

// check is for compressing into memory, which fails only on a mistake in a case.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
