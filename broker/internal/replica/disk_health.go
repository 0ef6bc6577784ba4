package replica

import (
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// DiskTrouble returns the directories that are hung or full. It waits for none of them.
func (s *Set) DiskTrouble() diskhealth.Trouble { return s.options.Disks.Trouble() }

// Dirs is [storage.Store.Dirs]. While a log directory hangs, no log can be measured
// without the risk of waiting for it, so each directory has only an error.
func (s *Set) Dirs() []storage.DirUsage {
	if !s.DiskTrouble().LogsHang() {
		return s.store.Dirs()
	}
	usages := make([]storage.DirUsage, len(s.options.Dirs))
	for i, path := range s.options.Dirs {
		usages[i] = storage.DirUsage{Path: path, Err: protocol.Errorf(kerr.KafkaStorageError, "a disk of broker %d hangs", s.options.NodeID)}
	}
	return usages
}

// CoordinatorBytes returns the size of the coordinators' logs on this broker.
func (s *Set) CoordinatorBytes() (total int64) {
	for _, name := range []string{protocol.ConsumerOffsetsTopic, protocol.TransactionStateTopic, protocol.ShareGroupStateTopic} {
		topic := s.Image().Topic(name)
		for index := 0; topic != nil && index < len(topic.Partitions); index++ {
			if p := s.hosted(partitionKey{topic.ID, int32(index)}); p != nil {
				if log, err := p.Log(); err == nil {
					size, _ := log.Usage()
					total += size
				}
			}
		}
	}
	return total
}

// disk returns the status of the partition's directory, which is zero unless that is in trouble.
func (p *Partition) disk() diskhealth.Status {
	trouble := p.set.DiskTrouble()
	if len(trouble) == 0 {
		return diskhealth.Status{}
	}
	path, _ := p.set.store.Locate(p.id)
	return trouble.Of(path)
}

// checkHang returns an error if to take the partition's lock, or its log's, could be to wait for ever.
func (p *Partition) checkHang() error { return p.refusal(true) }

// refusal returns the error for a write that the partition's disk cannot take. A full one
// takes what is essential: the coordinators' records, and the markers that end transactions.
func (p *Partition) refusal(essential bool) error {
	switch disk := p.disk(); {
	case disk.Hung():
		return protocol.Errorf(kerr.KafkaStorageError, "the disk of %s on broker %d hangs", p.id.TopicPartition, p.set.options.NodeID)
	case disk.Full && !essential && p.set.options.Disks.StillFull(disk.Path):
		p.set.store.EmptyTrash()
		return protocol.Errorf(kerr.KafkaStorageError, "the disk of %s on broker %d is full: %w", p.id.TopicPartition, p.set.options.NodeID, syscall.ENOSPC)
	}
	return nil
}
