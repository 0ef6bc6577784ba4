package checkpoint

import (
	"testing"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format/formattest"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

func FuzzCheckpoint(f *testing.F) {
	seed := Checkpoint{Segments: make([]segment.Saved, 2), Decided: []producers.Decision{{FirstOffset: 1, MarkerOffset: 2}}}
	formattest.FuzzCodec(f, version, seed, Decode, Checkpoint.Encode)
}

func FuzzWatermarks(f *testing.F) {
	formattest.FuzzCodec(f, watermarksVersion, Watermarks{1, 2, 3}, DecodeWatermarks, Watermarks.Encode)
}

func FuzzTopicID(f *testing.F) {
	formattest.FuzzCodec(f, 0, protocol.UUID{1, 2, 3}, DecodeTopicID, EncodeTopicID)
}
