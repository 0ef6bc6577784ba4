package delivery

// DeadLetters are a run of records that the group has given up.
type DeadLetters struct {
	First, Last int64
	Deliveries  int16
	// Rejected says that a member gave them up, and not the limit on deliveries.
	Rejected bool
}

func (s *span) giveUp(limits Limits) {
	if limits.DeadLetters {
		s.finish(archiving)
	} else {
		s.finish(archived)
	}
}

// DeadLetters returns the first records that wait for [Window.Archive]. The
// start offset does not pass them, so a new leader finds them again.
func (w *Window) DeadLetters() (DeadLetters, bool) {
	for _, s := range w.spans {
		if s.state == archiving {
			return DeadLetters{First: s.first, Last: s.last, Deliveries: s.deliveries, Rejected: s.rejected}, true
		}
	}
	return DeadLetters{}, false
}

// Archive ends the wait of records whose dead letters have been dealt with.
func (w *Window) Archive(letters DeadLetters) {
	spans := w.between(letters.First, letters.Last)
	for i := range spans {
		if s := &spans[i]; s.state == archiving {
			s.finish(archived)
		}
	}
	w.tidy()
}
