package storage

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/inspect"
)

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
			if err := inspect.Repair(log.fs, testDir, func(inspect.Repaired) {}); err != nil {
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
