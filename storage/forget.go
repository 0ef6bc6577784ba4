package storage

import "time"

// ForgetProducers has every producer expire now, but for those with an open transaction.
// It is for a log that is being filled with batches whose producers are gone.
func (l *Log) ForgetProducers() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.Producers.Expire(time.Now().Add(forever))
	l.countProducers(len(l.state.Producers.ByID))
}
