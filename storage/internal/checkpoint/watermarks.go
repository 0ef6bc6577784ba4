package checkpoint

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/storage/internal/format"
)

// Watermarks are the offsets that move too often to wait for a checkpoint. Their
// file is overwritten in place and is not synced: each is true once written, so
// an old or a torn file only makes recovery know less. Whatever lowers one must
// sync the file before it cuts anything.
type Watermarks struct {
	StartOffset, HighWatermark int64
	// EndOffset is the offset below which every batch is on disk.
	EndOffset int64
}

const watermarksVersion, watermarksBytes = 0, 30

// Encode returns the start of the file.
func (w Watermarks) Encode() []byte {
	return format.AddChecksum(watermarksVersion, kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt64(nil, w.StartOffset), w.HighWatermark), w.EndOffset))
}

// DecodeWatermarks undoes [Watermarks.Encode].
func DecodeWatermarks(data []byte) (Watermarks, error) {
	body, err := format.StripChecksum(watermarksVersion, data[:min(len(data), watermarksBytes)])
	if err != nil {
		return Watermarks{}, err
	}
	if len(body) != 24 {
		return Watermarks{}, errors.New("expected three offsets")
	}
	return Watermarks{format.Int64At(body, 0), format.Int64At(body, 8), format.Int64At(body, 16)}, nil
}

// RaisedTo returns the higher of each pair of offsets.
func (w Watermarks) RaisedTo(other Watermarks) Watermarks {
	return Watermarks{max(w.StartOffset, other.StartOffset), max(w.HighWatermark, other.HighWatermark), max(w.EndOffset, other.EndOffset)}
}

// LoweredTo returns the watermarks with none above offset.
func (w Watermarks) LoweredTo(offset int64) Watermarks {
	return Watermarks{min(w.StartOffset, offset), min(w.HighWatermark, offset), min(w.EndOffset, offset)}
}
