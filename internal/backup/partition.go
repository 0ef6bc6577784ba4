package backup

import (
	"fmt"
	"slices"
	"time"

	"github.com/klamm/klamm/internal/backup/archive"
)

const (
	// maxRestarts bounds how often one run begins a partition again.
	maxRestarts = 10
	// A compacted partition is copied anew once its copy has twice the log's size and this much more.
	supersededBytes = 1 << 20
)

// partition is the copy of one log. During a pass it belongs to the goroutine of its leader.
type partition struct {
	// Partition has the LeaderEpoch of the last leader whose log was seen to continue the copy.
	archive.Partition
	run *run
	// draft, unless nil, is the last of Files.
	draft *archive.Draft

	// latest is what the last survey said. Its high watermark is the target of the next pass.
	latest surveyedLog
	// caughtUp says that the copy has once reached a target, and base is the last such. Until then,
	// base is the survey at which the copy began. Of an earlier run's, only the time is known.
	caughtUp bool
	base     surveyedLog
	// gaps says that offsets were missing from what was copied since the last survey.
	gaps bool
	// deleteRetentionMs is the lowest that the topic has been seen with.
	deleteRetentionMs int64
	restarts          int
}

// resume takes up an earlier run's copy, if that is worth it.
func (r *run) resume(saved archive.Partition, deleteRetentionMs int64, log surveyedLog) *partition {
	p := &partition{Partition: saved, run: r, caughtUp: true, base: surveyedLog{began: r.writer.Previous.Taken}, deleteRetentionMs: deleteRetentionMs}
	p.Files = slices.Clone(saved.Files)
	p.discardBelow(log.StartOffset)
	switch {
	case slices.ContainsFunc(p.Files, func(file archive.File) bool { return !r.writer.Has(file) }):
		r.note("%s was copied anew, since one of its files was missing or had the wrong size", log.name())
		p.Files = nil
	case log.topic.Compacted && p.Bytes() > 2*log.SizeBytes+supersededBytes:
		r.note("%s was copied anew, since compaction has removed most of what the backup held", log.name())
		p.Files = nil
	}
	return p
}

// follow judges what was copied since the last survey, and takes a new one's target.
func (p *partition) follow(log surveyedLog) (err error) {
	p.deleteRetentionMs = min(p.deleteRetentionMs, log.topic.DeleteRetentionMs)
	p.discardBelow(log.StartOffset)
	switch {
	case len(p.Files) == 0:
	case log.HighWatermark < p.EndOffset:
		err = p.restart(log, "its log has been truncated")
	case p.mayLackDeletions(log):
		err = p.restart(log, "compaction may have removed tombstones or transaction markers before they were copied")
	case p.latest.topic != nil && !p.isBehind():
		p.base, p.caughtUp = p.latest, true
	}
	if len(p.Files) == 0 {
		p.Partition = archive.Partition{StartOffset: log.StartOffset, EndOffset: log.StartOffset, LeaderEpoch: log.LeaderEpoch, LastEpoch: -1}
		p.base, p.caughtUp = log, false
	}
	p.latest, p.gaps = log, false
	return err
}

// mayLackDeletions reports whether the gaps that the copy has met may have held a tombstone for a key
// that it has, or the marker of a transaction that it has. The key would come back, or the
// transaction take the outcome of its producer's next one.
//
// Gaps that were there all along in one replica are harmless, as it has also lost what those deleted. And
// whatever lies above a high watermark was written after that was read, so no replica
// drops it until delete.retention.ms later. Half of that time is left for the brokers' clocks to differ.
func (p *partition) mayLackDeletions(now surveyedLog) bool {
	if !p.gaps || p.base.uncompactedUntil(now) {
		return false
	}
	age := time.Since(p.base.began)
	return !p.caughtUp || age < 0 || age.Milliseconds() >= p.deleteRetentionMs/2
}

// restart gives up the copy. The next survey begins a new one.
func (p *partition) restart(log surveyedLog, reason string) error {
	p.discardBelow(p.EndOffset)
	if p.restarts++; p.restarts > maxRestarts {
		return permanent{fmt.Errorf("partition %s had to be begun again %d times, last because %s", log.name(), maxRestarts, reason)}
	}
	if p.restarts == 1 {
		p.run.note("%s was copied anew, since %s", log.name(), reason)
	}
	return nil
}

// discardBelow drops the files that hold nothing from an offset on.
func (p *partition) discardBelow(offset int64) {
	p.StartOffset = max(p.StartOffset, offset)
	for len(p.Files) > 0 && p.Files[0].EndOffset <= offset {
		p.run.writer.Discard(p.Files[0])
		p.Files = p.Files[1:]
	}
	if len(p.Files) == 0 {
		p.draft = nil
	}
}

// isBehind reports whether a fetch is due. Even one that brings nothing shows whether a new leader's log has diverged.
func (p *partition) isBehind() bool {
	return p.EndOffset < p.latest.HighWatermark || p.LeaderEpoch != p.latest.LeaderEpoch
}

// bytesBehind assumes that all offsets take the same room.
func (p *partition) bytesBehind() int64 {
	log := p.latest
	share := float64(log.HighWatermark-p.EndOffset) / float64(max(log.EndOffset-log.StartOffset, 1))
	return int64(float64(log.SizeBytes) * min(share, 1))
}
