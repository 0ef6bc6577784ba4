package checkpoint

import (
	"bytes"
	"errors"
	"io/fs"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// Writer writes a log's checkpoint, watermarks and leader epochs, and
// remembers what each file holds. It belongs to one goroutine at a time.
type Writer struct {
	Checkpoint Checkpoint
	SavedAt    time.Time
	Watermarks Watermarks
	// Tail is written with the next watermarks.
	Tail Tail
	// Epochs is the content of their file, or nil if that must be written again.
	Epochs []byte

	dir            diskio.Dir
	watermarksFile *diskio.Handle
}

// Attach points a new or retired writer at a log's directory.
func (w *Writer) Attach(d diskio.Dir) { w.dir, w.watermarksFile = d, d.Handle(format.WatermarksFile) }

// Retire ends the use of the directory's paths.
func (w *Writer) Retire() { w.watermarksFile.Retire() }

// Create writes the files that a new log begins with, and syncs none.
func (w *Writer) Create(topicID protocol.UUID, history []byte) error {
	w.Epochs, w.Tail = history, Tail{TopicID: topicID}
	return errors.Join(
		w.dir.Write(format.TopicIDFile, EncodeTopicID(topicID)),
		w.dir.Write(format.WatermarksFile, append(Watermarks{}.Encode(), w.Tail.encode()...)),
		w.dir.Write(format.EpochsFile, history),
	)
}

// Save durably replaces the checkpoint file.
func (w *Writer) Save(next Checkpoint) error {
	if err := w.dir.Replace(format.CheckpointFile, next.Encode()); err != nil {
		return err
	}
	w.Checkpoint, w.SavedAt = next, time.Now()
	return w.dir.Sync()
}

// SaveEpochs durably replaces the file of leader epochs, if it differs.
func (w *Writer) SaveEpochs(history []byte) error {
	if bytes.Equal(history, w.Epochs) {
		return nil
	}
	if err := w.dir.Replace(format.EpochsFile, history); err != nil {
		return err
	}
	if err := w.dir.Sync(); err != nil {
		return err
	}
	w.Epochs = history
	return nil
}

// NoteWatermarks writes the file if it can.
func (w *Writer) NoteWatermarks(marks Watermarks) error {
	if marks == w.Watermarks {
		return nil
	}
	if err := w.writeWatermarks(marks); !diskio.IsTransient(err) {
		return err
	}
	return nil
}

func (w *Writer) writeWatermarks(marks Watermarks) error {
	data := append(marks.Encode(), w.Tail.encode()...)
	err := w.watermarksFile.Write(data, 0)
	if errors.Is(err, fs.ErrNotExist) {
		err = w.dir.Write(format.WatermarksFile, data)
	}
	if err == nil {
		w.Watermarks = marks
	}
	return err
}

// SaveWatermarks durably replaces the file's offsets.
func (w *Writer) SaveWatermarks(marks Watermarks) error {
	if err := w.writeWatermarks(marks); err != nil {
		return err
	}
	return w.watermarksFile.Sync()
}
