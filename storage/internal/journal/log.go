package journal

import (
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Options configure a journal.
type Options struct {
	// Dir is the log directory.
	Dir diskio.Dir
	// Disabled has every log synced in place.
	Disabled bool
	// FileBytes, unless it is zero, is the size at which a file is full.
	FileBytes int64
	// Go runs work on a goroutine that its owner joins before it closes the journal.
	Go func(work func())
	// Shortages is a logger for trouble that may come up again and again.
	Logger, Shortages zerolog.Logger
}

// ID identifies a log.
type ID struct {
	protocol.TopicPartition
	TopicID protocol.UUID
}

// Log is a partition's log as the journal sees it. Each request for a sync is
// answered by one call of Journaled or of SyncInPlace.
type Log interface {
	// Unsynced returns the batches that are not yet durable. It reports false if j
	// may not take them.
	Unsynced(j *Journal) (Span, bool)
	// Journaled says that the batches up to end are durable in the journal. It may
	// return a function, which is then called with no lock held.
	Journaled(end segment.Place) (notify func())
	// SyncInPlace has the log sync its own files instead.
	SyncInPlace()
	// SyncJournaled has the log sync in place whatever only the journal holds.
	SyncJournaled() error
}

// Span is batches at the end of one segment, whose name is durable.
type Span struct {
	ID ID
	// DirName is the name of the log's directory.
	DirName string
	// The batches lie in Data, from Position up to End.
	Data     *diskio.Handle
	Position int64
	End      segment.Place
}
