package diskhealth

import (
	"time"

	"github.com/klamm/klamm/broker/internal/metrics"
)

// Health is the condition of a directory, and how long the syncs of its logs and its journal have taken.
type Health struct {
	Status
	Syncs metrics.Distribution
}

// Health describes every directory, in trouble or not. It may be called on a nil monitor.
func (m *Monitor) Health() (health []Health) {
	if m == nil {
		return nil
	}
	trouble := m.Trouble()
	for _, dir := range m.dirs {
		status, found := dir.healthy, trouble.Of(dir.healthy.Path)
		status.HungSince, status.Full = found.HungSince, found.Full
		health = append(health, Health{status, metrics.Sum(&dir.syncTime)})
	}
	return health
}

// timeSync runs the sync of a file.
func (t target) timeSync(sync func() error) error {
	began := time.Now()
	err := t.do(syncing, sync)
	if t.dir != nil {
		t.dir.syncTime.Observe(time.Since(began), 1)
	}
	return err
}
