package copier

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Progress is what the leader of a mirrored partition knows of its copy.
type Progress struct {
	TopicID     protocol.UUID
	Partition   int32
	LeaderEpoch int32
	// Copied is the source's offset below which everything is committed here.
	Copied int64
	// End is where the log ends. Only in the state Copying can the source add to it.
	End int64
	// SourceEnd is the source's high watermark as it was at LastContact, or -1 before then.
	SourceEnd   int64
	LastContact time.Time
	// CaughtUpAt is the latest time of which the copy has all that the source had then. It is zero if none is known.
	CaughtUpAt time.Time
	// Trouble is why the latest attempt to copy failed, if it did.
	Trouble string
	// Missed counts the offsets that the source deleted before this broker could copy them.
	Missed int64
	// Sealed says, while the topic is being promoted, that this leader appends no
	// more, that no transaction is open, and that the whole log is committed.
	Sealed bool
	// Aborted counts the transactions that this leader aborted to that end.
	Aborted int
}

// sourceEnd is the source's high watermark at some time.
type sourceEnd struct {
	offset int64
	at     time.Time
}

// ledger is the part of a partition's [Progress] that its log does not hold. It lasts
// for as long as this broker leads the partition.
type ledger struct {
	mu sync.Mutex
	// latest is what the source said last. goal is the earliest that the copy has yet to
	// reach, so that one which never catches up still learns how far behind it is.
	latest, goal sourceEnd
	caughtUpAt   time.Time
	trouble      string
	missed       int64
	aborted      int
	// sourceEpoch is the source's leader epoch of the batch that ends at sourceEpochEnd.
	sourceEpoch    int32
	sourceEpochEnd int64
	// suspect is that of [gapWatch], and outlasts a cursor.
	suspect atomic.Bool
	// checkedAt is when the log was last empty or audited, or else last written before this broker led it.
	checkedAt time.Time
}

func newLedger() *ledger { return &ledger{latest: sourceEnd{offset: -1}, sourceEpoch: -1} }

func (l *ledger) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *ledger) noteTrouble(err error) { l.update(func() { l.trouble = *protocol.ErrorMessage(err) }) }

// noteContact takes an answer of the source, and the high watermark here.
func (l *ledger) noteContact(end sourceEnd, committed int64) {
	l.update(func() {
		l.reach(committed)
		if l.latest = end; !l.goal.at.After(l.caughtUpAt) {
			l.goal = end
		}
	})
}

// reach needs mu.
func (l *ledger) reach(committed int64) {
	for _, end := range [...]sourceEnd{l.goal, l.latest} {
		if committed >= end.offset && end.at.After(l.caughtUpAt) {
			l.caughtUpAt = end.at
		}
	}
}

func (l *ledger) describe(offsets storage.Offsets) Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reach(offsets.HighWatermark)
	return Progress{
		Copied: offsets.HighWatermark, End: offsets.End, SourceEnd: l.latest.offset, LastContact: l.latest.at,
		CaughtUpAt: l.caughtUpAt, Trouble: l.trouble, Missed: l.missed, Aborted: l.aborted,
	}
}
