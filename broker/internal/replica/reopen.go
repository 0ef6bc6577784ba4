package replica

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// reopenInterval spaces the attempts to open logs while descriptors are short.
const reopenInterval = time.Second

// postpone returns the answer of a partition whose log is still to be opened.
func (p *Partition) postpone(before *role, cause error) error {
	if !before.postponed {
		p.set.options.Logger.Warn().Err(cause).Stringer("partition", p.id.TopicPartition).
			Msg("replica is offline until there are file descriptors to open its log")
	}
	return protocol.Errorf(kerr.KafkaStorageError, "broker %d has no file descriptor to open the log of %s", p.set.options.NodeID, p.id.TopicPartition)
}

// reopenSoon has every postponed log tried again. The caller holds changing.
func (s *Set) reopenSoon() {
	if s.reopening {
		return
	}
	s.reopening = true
	s.tasks.Go(func() {
		sleep(s.running.Done(), reopenInterval)
		s.changing.Lock()
		defer s.changing.Unlock()
		s.reopening = false
		for _, partition := range s.Partitions() {
			if before := partition.role.Load(); before.postponed && s.running.Err() == nil {
				partition.update(before.state, before.settings)
				s.announce(partition, before)
			}
		}
	})
}
