package protocol

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnInspectionThatPassesAllChangesNoVerdictOnDamagedBatches(t *testing.T) {
	const seed = 21
	random := rand.New(rand.NewPCG(seed, 0))
	record := Record{Key: []byte("known key"), Value: []byte("known value"), Headers: []Header{{Key: []byte("v"), Value: []byte("known")}, {Key: []byte("other")}}}
	whole := build(Uncompressed, record, record, Record{Value: record.Value}, record)
	inspecting := *lenient()
	inspecting.Inspection = &Inspection{Key: NoPrefixes("k"), Value: NoPrefixes("v"), Inspect: func(*Record) (string, error) { return "", nil }}
	inspecting.Inspection.Key.Add([]byte("known"))
	inspecting.Inspection.Value.Add([]byte("known"))
	for round := range 20_000 {
		batch := Batch(bytes.Clone(whole))
		for range 1 + random.IntN(2) {
			batch[BatchHeaderSize+random.IntN(len(batch)-BatchHeaderSize)] = byte(random.IntN(1 + random.IntN(256)))
		}
		batch.seal()
		_, want := lenient().Admit(bytes.Clone(batch), 0, nil)
		_, got := inspecting.Admit(batch, 0, nil)
		require.Equal(t, ErrorCode(want), ErrorCode(got), "seed %d, round %d", seed, round)
	}
}

func TestOnlyALoneKnownRecordIsSparedTheInspection(t *testing.T) {
	inspection := &Inspection{Value: NoPrefixes("v")}
	inspection.Value.Add([]byte("known"))
	known, unknown := Record{Value: []byte("known value")}, Record{Value: []byte("other value")}
	require.True(t, inspection.Spares(build(Uncompressed, known)))

	overridden := Record{Value: known.Value, Headers: []Header{{Key: []byte("v"), Value: []byte("other")}}}
	whole := build(Uncompressed, known)
	for _, batch := range []Batch{
		build(Uncompressed, unknown), build(Uncompressed, overridden), build(Uncompressed, known, unknown), build(Gzip, known), whole[:len(whole)-1], whole[:10],
	} {
		require.False(t, inspection.Spares(batch))
	}
}
