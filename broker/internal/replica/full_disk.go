package replica

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// fullTag is an empty tagged field of Klamm's own, in a partition's part of a follower's
// Fetch request. It says that the follower's disk has no room for more.
const fullTag = 0x4b4d

// resignationVersion is the cluster version from which every controller takes an ISR without its leader.
const resignationVersion = 2

// TellsOfFullDisk reports whether a follower says that it has no room for a partition's records.
func TellsOfFullDisk(part *kmsg.FetchRequestTopicPartition) bool {
	_, full := findTag(&part.UnknownTags, fullTag)
	return full
}

// isFull reports whether the partition's disk refuses its records. The coordinators' go to the reserve.
func (p *Partition) isFull() bool { return p.disk().Full && !protocol.IsInternalTopic(p.id.Topic) }

// resignIfFull leaves the partition to followers that have room, if a producer's write has failed for lack of it.
func (p *Partition) resignIfFull(attempt *Attempt) {
	if attempt.Err == nil || attempt.FromCoordinator || !vfs.IsFull(attempt.Err) {
		return
	}
	if p.set.Image().ClusterVersion() < resignationVersion {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader != nil && p.act(p.role.Load().log, p.leader.Resign(time.Now())) {
		p.watchers.notify()
	}
}

// absorbWithoutRoom applies what a full disk can take of a reply: the markers that end
// transactions, and the leader's offsets, by which DeleteRecords makes room. It returns
// refusal if the reply holds anything else.
func (p *Partition) absorbWithoutRoom(from position, reply kmsg.FetchResponseTopicPartition, refusal error) error {
	markerBytes := 0
	for batch, rest, err := protocol.NextBatch(reply.RecordBatches); err == nil && batch.IsControl(); batch, rest, err = protocol.NextBatch(rest) {
		markerBytes += len(batch)
	}
	if markerBytes == len(reply.RecordBatches) {
		refusal = nil
	}
	reply.RecordBatches = reply.RecordBatches[:markerBytes]
	var appended storage.Appended
	err := p.set.options.Disks.WithReserve(func() (err error) {
		appended, err = p.absorbLocked(from, &reply)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(p.Sync(Written{Appended: appended}), refusal)
}

// noteDiskTrouble has the next request look at every partition if a disk has filled or cleared, so that the leader hears of it.
func (s *followerSession) noteDiskTrouble() {
	select {
	case <-s.troubleChanged:
		for _, f := range s.followed {
			s.move(f)
		}
	default:
		if s.troubleChanged != nil {
			return
		}
	}
	_, s.troubleChanged = s.set.options.Disks.Watch()
}
