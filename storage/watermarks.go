package storage

import (
	"errors"
	"io/fs"
)

// watermarks are the offsets that move too often to wait for a checkpoint. Their
// file is overwritten in place and is not synced: each is true once written, so
// an old or a torn file only makes recovery know less. Whatever lowers one must
// sync the file before it cuts anything.
type watermarks struct {
	StartOffset, HighWatermark int64
	// EndOffset is the offset below which every batch is on disk.
	EndOffset int64
}

const watermarksVersion = 0

func (w watermarks) encode() []byte {
	return addChecksum(watermarksVersion, appendInt64(appendInt64(appendInt64(nil, w.StartOffset), w.HighWatermark), w.EndOffset))
}

func decodeWatermarks(data []byte) (watermarks, error) {
	body, err := stripChecksum(watermarksVersion, data)
	if err != nil {
		return watermarks{}, err
	}
	if len(body) != 24 {
		return watermarks{}, errors.New("expected three offsets")
	}
	return watermarks{int64At(body, 0), int64At(body, 8), int64At(body, 16)}, nil
}

func (w watermarks) raisedTo(other watermarks) watermarks {
	return watermarks{max(w.StartOffset, other.StartOffset), max(w.HighWatermark, other.HighWatermark), max(w.EndOffset, other.EndOffset)}
}

func (w watermarks) loweredTo(offset int64) watermarks {
	return watermarks{min(w.StartOffset, offset), min(w.HighWatermark, offset), min(w.EndOffset, offset)}
}

func (l *Log) watermarks() watermarks {
	return watermarks{StartOffset: l.startOffset, HighWatermark: l.highWatermark(), EndOffset: l.syncedOffset}
}

// noteWatermarks writes the file if it can. It needs diskMu.
func (l *Log) noteWatermarks(marks watermarks) error {
	if marks == l.savedWatermarks {
		return nil
	}
	if err := l.writeWatermarks(marks); !isPassing(err) {
		return err
	}
	return nil
}

func (l *Log) writeWatermarks(marks watermarks) error {
	err := l.watermarksFile.write(marks.encode(), 0)
	if errors.Is(err, fs.ErrNotExist) {
		err = l.dir.write(watermarksFile, marks.encode())
	}
	if err == nil {
		l.savedWatermarks = marks
	}
	return err
}

// saveWatermarks durably replaces the file's offsets. It needs diskMu.
func (l *Log) saveWatermarks(marks watermarks) error {
	if err := l.writeWatermarks(marks); err != nil {
		return err
	}
	return l.watermarksFile.sync()
}
