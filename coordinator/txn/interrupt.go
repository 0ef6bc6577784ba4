package txn

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Interrupt is for the reset of a throwaway cluster. It aborts every open transaction, and returns
// what to wait on for the markers. The producers keep their epochs: to one that goes on, its
// transaction is still open, and only what it had written so far is gone.
func (s *State) Interrupt() (markers []<-chan struct{}, err error) {
	for _, t := range s.ids {
		if t.status == kmsg.TransactionStateOngoing {
			open := Partitions{TransactionalID: t.id, Producer: t.Producer, Partitions: t.partitions, V2: t.clientVersion >= epochBumpVersion}
			if _, err := s.decide(t, End{}, NoID); err != nil {
				return nil, err
			}
			t.interrupted, t.endedByProducer = &open, false
		}
		if t.preparing() {
			markers = append(markers, t.completed)
		}
	}
	return markers, nil
}

// resume opens an interrupted transaction again, unless another instance has taken over since.
func (s *State) resume(t *transaction) error {
	open := t.interrupted
	if t.interrupted = nil; open == nil || open.Producer != t.Producer {
		return nil
	}
	err := s.Add(*open)
	if err != nil {
		t.interrupted = open
	}
	return err
}
