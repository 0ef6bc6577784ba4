package loader

import "github.com/klamm/klamm/broker/internal/metadata"

const maxDeletions = 10_000

// deletions remembers which entries deleted topics, by name.
type deletions struct {
	byName map[string]uint64
	// forgotten is the index up to which any name may have been deleted.
	forgotten uint64
}

func (d *deletions) forgetUpTo(index uint64) { *d = deletions{forgotten: index} }

func (d *deletions) note(change metadata.Change) {
	for _, id := range change.Topics {
		if topic := change.Old.TopicByID(id); topic != nil && change.New.TopicByID(id) == nil {
			if d.byName == nil {
				d.byName = map[string]uint64{}
			}
			d.byName[topic.Name] = change.New.Index()
		}
	}
	if len(d.byName) > maxDeletions {
		d.forgetUpTo(change.New.Index())
	}
}

// DeletedBy returns an index after which no topic of a name has been deleted.
func (l *Loader) DeletedBy(topic string) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.deletions.byName[topic], l.deletions.forgotten)
}
