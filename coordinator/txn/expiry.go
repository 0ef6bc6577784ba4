package txn

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
)

// armTimeout has an open transaction aborted when its time is up. Until then it
// holds back every read_committed consumer of its partitions.
func (s *State) armTimeout(t *transaction) {
	if t.timeout == nil {
		t.timeout = s.shard.NewTimer(func() {
			if err := s.fence(t, t.Epoch); err != nil {
				t.timeout.Reset(writeRetry)
				return
			}
			s.reportAbort(t, fmt.Sprintf("it has timed out after %d ms", t.timeoutMs))
		})
	}
	if !t.timeout.Armed() {
		// The start may have been read from another broker's clock.
		left := min(t.startedMs+int64(t.timeoutMs)-nowMs(), int64(t.timeoutMs))
		t.timeout.Reset(time.Duration(max(left, 0)) * time.Millisecond)
	}
}

func (s *State) reportAbort(t *transaction, reason string) {
	if s.OnAbort != nil {
		s.OnAbort(t.id, t.ID, reason)
	}
}

func (s *State) armSweep() {
	s.sweep.Reset(setting.TransactionRemoveExpiredTransactionCleanupIntervalMs.Get(s.broker.Settings()))
}

// forgetUnused deletes the ids that have been idle for transactional.id.expiration.ms.
func (s *State) forgetUnused() {
	horizon := nowMs() - setting.TransactionalIDExpirationMs.Get(s.broker.Settings()).Milliseconds()
	var err error
	for id, t := range s.ids {
		if idle := t.complete() || t.status == kmsg.TransactionStateEmpty; idle && t.updatedMs <= horizon && err == nil {
			s.shard.Add(encodeKey(id), nil)
			err = s.shard.Spill()
		}
	}
	if err == nil {
		err = s.shard.Flush()
	}
	if err != nil {
		s.shard.Logger().Warn().Err(err).Msg("cannot delete expired transactional ids; the next sweep tries again")
	}
	if len(s.ids) > 0 {
		s.armSweep()
	}
}
