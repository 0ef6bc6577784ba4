// Package copier appends a source's batches to the mirrored partitions that this broker leads.
package copier

import (
	"time"

	"github.com/klamm/klamm/protocol"
)

// Progress is what the leader of a mirrored partition knows of its copy.
type Progress struct {
	TopicID     protocol.UUID
	Partition   int32
	LeaderEpoch int32
	// Copied is the source's offset below which everything is committed here.
	Copied int64
	// SourceEnd is the source's high watermark as it was at LastContact, or -1 before then.
	SourceEnd   int64
	LastContact time.Time
	// CaughtUpAt is the latest time of which the copy has all that the source had then.
	CaughtUpAt time.Time
	// Trouble is why the latest attempt to copy failed, if it did.
	Trouble string
	// Sealed says, while the topic is being promoted, that this leader appends no
	// more, that no transaction is open, and that the whole log is committed.
	Sealed bool
	// Aborted counts the transactions that this leader aborted to that end.
	Aborted int
}
