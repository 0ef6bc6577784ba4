package rules

// MaximalISR returns the followers that the controller may have in the ISR now:
// those that it has confirmed, and those of a proposal whose outcome is open.
func (l *Leader) MaximalISR() (ids []int32) {
	for _, follower := range l.followers {
		if follower.InSync || l.proposal.includes(follower.ID) {
			ids = append(ids, follower.ID)
		}
	}
	return ids
}
