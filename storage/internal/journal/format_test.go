package journal

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzJournal(f *testing.F) {
	name := FileName{salt: 7}
	frame, batches := Entry{DirName: "orders-3", EndOffset: 1}.appendTo(beginFrame(nil), 5)
	copy(batches, "batch")
	f.Add(frame[frameHeaderBytes:])
	f.Fuzz(func(t *testing.T, body []byte) {
		frame := append(beginFrame(nil), body...)
		name.finishFrame(frame)
		entries, _, err := decodeFrame(frame)
		if errors.Is(err, ErrNoFrame) {
			_, _ = Decode(name, frame)
			return
		}
		again := beginFrame(nil)
		for _, entry := range entries {
			var room []byte
			again, room = entry.appendTo(again, len(entry.Batches))
			copy(room, entry.Batches)
		}
		require.Equal(t, body, again[frameHeaderBytes:])
	})
}
