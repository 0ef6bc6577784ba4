package storage

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

// fuzzCodec demands that whatever decodes also encodes to a form that is stable.
// With a version, the input is a body that gets a valid checksum.
func fuzzCodec[T any](f *testing.F, version int16, seed T, decode func([]byte) (T, error), encode func(T) []byte) {
	f.Add(encode(seed))
	f.Add(encode(seed)[6:])
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, addChecksum(version, data)} {
			if value, err := decode(file); err == nil {
				again, err := decode(encode(value))
				require.NoError(t, err)
				require.Equal(t, encode(value), encode(again))
			}
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	var seed producers
	seed.obtain(1).wrote(idempotent(1, 2, 3, "k=v"))
	seed.obtain(2).ended(protocol.Marker{ProducerEpoch: 1}, 5)
	fuzzCodec(f, snapshotVersion, seed, decodeSnapshot, producers.encode)
}

func FuzzCheckpoint(f *testing.F) {
	seed := checkpoint{segments: make([]savedSegment, 2), decided: []decision{{1, 2}}}
	fuzzCodec(f, checkpointVersion, seed, decodeCheckpoint, checkpoint.encode)
}

func FuzzWatermarks(f *testing.F) {
	fuzzCodec(f, watermarksVersion, watermarks{1, 2, 3}, decodeWatermarks, watermarks.encode)
}

func FuzzEpochs(f *testing.F) {
	fuzzCodec(f, 0, epochs{{0, 0}, {4, 17}}, decodeEpochs, epochs.encode)
}

func FuzzTopicID(f *testing.F) { fuzzCodec(f, 0, testID.TopicID, decodeTopicID, encodeTopicID) }

func FuzzDump(f *testing.F) {
	f.Add([]byte(records(nil, 1, "k=\x1b")))
	f.Add([]byte(marker(1, 2, true)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, suffix := range append(indexSuffixes[:], logSuffix, snapshotSuffix) {
			text, _ := dumped(offsetFile(0, suffix), data)
			require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", text)
		}
	})
}

// FuzzOpen overwrites part of one file. The log must then refuse to open, or serve
// and take appends; after a repair it must open, unless it holds an old format.
func FuzzOpen(f *testing.F) {
	for file := range uint8(30) {
		f.Add(file, uint16(file)*3, []byte{0x7f, file})
		f.Add(file, uint16(204), bytes.Repeat([]byte{file}, 17)) // across the end of the last segment
	}
	f.Fuzz(func(t *testing.T, file uint8, position uint16, patch []byte) {
		log, _ := busyLog(t)
		log.stop()
		names := log.files("")
		name := names[int(file)%len(names)]
		data := log.file(name)
		at := int(position) % (len(data) + 1)
		log.overwrite(name, append(append(data[:at:at], patch...), data[min(len(data), at+len(patch)):]...))
		if log.open() != nil {
			if err := repairUnder(log.fs, testDir, func(Repaired) {}); err != nil {
				require.ErrorContains(t, err, "Kafka 0.10")
				return
			}
			require.NoError(t, log.open())
		}
		log.epoch = math.MaxInt32
		log.put("k=v")
		require.NotEmpty(t, log.batches())
	})
}

// FuzzReplicate gives a follower any bytes for its leader's. It must hold a prefix
// of them, nothing if it refuses, and the same after a restart.
func FuzzReplicate(f *testing.F) {
	var sound []byte
	for offset, batch := range []protocol.Batch{records(nil, 1, "k=v"), transactional(1, 2, 0, "k=v"), marker(1, 2, false)} {
		batch.Place(int64(offset), int32(offset))
		sound = append(sound, batch...)
	}
	f.Add(sound, int32(2))
	f.Add(sound, int32(1))
	f.Add(sound[:len(sound)-1], int32(2))
	f.Add(slices.Concat(sound, sound), int32(2))
	f.Fuzz(func(t *testing.T, data []byte, leaderEpoch int32) {
		log := newFixture(t, smallSegments())
		_, err := log.Replicate(data, leaderEpoch)
		held := slices.Concat(log.batches()...)
		require.True(t, bytes.HasPrefix(data, held))
		require.True(t, err == nil || len(held) == 0)
		log.restart()
		require.Equal(t, held, slices.Concat(log.batches()...))
	})
}

func FuzzNames(f *testing.F) {
	f.Add("00000000000000000042.log")
	f.Add("99999999999999999999.index")
	f.Add("orders-eu-07")
	f.Add("orders-7")
	f.Fuzz(func(t *testing.T, name string) {
		if offset, suffix, ok := parseOffsetFile(name); ok {
			require.Equal(t, name, offsetFile(offset, suffix))
		}
		if partition, ok := parsePartitionDir(name); ok {
			require.Equal(t, name, partition.String())
			require.NotContains(t, name, "/")
		}
	})
}
