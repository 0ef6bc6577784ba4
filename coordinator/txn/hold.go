package txn

import "github.com/twmb/franz-go/pkg/kmsg"

// HoldCommits has every EndTxn that would commit wait until ended is closed. It returns
// what to wait on for the markers of the commits that are decided already.
func (s *State) HoldCommits(ended <-chan struct{}) (markers []<-chan struct{}) {
	s.held = ended
	for _, t := range s.ids {
		if t.status == kmsg.TransactionStatePrepareCommit {
			markers = append(markers, t.completed)
		}
	}
	return markers
}

// Holds reports whether a hold is in force here. A state that was loaded after the
// hold began does not have it.
func (s *State) Holds(ended <-chan struct{}) bool {
	select {
	case <-ended:
		return false
	default:
		return ended != nil && ended == s.held
	}
}

// CoordinatorEpoch returns the leader epoch in which the state was loaded.
func (s *State) CoordinatorEpoch() int32 { return s.shard.LeaderEpoch() }
