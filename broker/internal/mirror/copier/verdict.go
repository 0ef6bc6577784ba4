package copier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/klamm/klamm/protocol"
)

const (
	// noEpoch is below any leader epoch that metadata can name, even the -1 of an old broker.
	noEpoch = -2
	// surveyTimeout is how long a verdict waits for a broker of the source that may be down.
	surveyTimeout = 3 * time.Second
)

// verdict is an error that no further attempt can mend, so that the topic must stop.
type verdict struct {
	reason string
	// leaderEpoch is that of the source's leader whose answer it rests on, or noEpoch.
	leaderEpoch int32
}

func (v *verdict) Error() string { return v.reason }

func stopf(leaderEpoch int32, format string, args ...any) error {
	return &verdict{fmt.Sprintf(format, args...), leaderEpoch}
}

func verdictIn(err error) *verdict {
	v, _ := errors.AsType[*verdict](err)
	return v
}

// carryOut stops the topics of the verdicts that no broker of the source contradicts. A
// broker that has been cut off may still think that it leads, with a log that has fallen
// behind. A verdict that is contradicted is dropped, and reached again if it is true.
func (l *link) carryOut(verdicts map[*partition]*verdict) {
	if len(verdicts) == 0 {
		return
	}
	views := l.survey(slices.Collect(maps.Keys(verdicts)))
	stopped := map[protocol.UUID]bool{}
	for p, v := range verdicts {
		contradicts := func(other *view) bool {
			to, _ := other.route(l.mirror, p) // which has noEpoch unless it knows the topic that was copied
			return to.leaderEpoch > v.leaderEpoch
		}
		if slices.ContainsFunc(views, contradicts) {
			delete(l.cursors, p)
			continue
		}
		if stopped[p.topicID] || len(views) == 0 || p.current.Err() != nil {
			continue
		}
		stopped[p.topicID] = true
		ctx, cancel := context.WithTimeout(l.ctx, refreshInterval)
		err := l.options.Stop(ctx, p.topicID, v.reason)
		cancel()
		if err != nil && l.ctx.Err() == nil {
			l.complaints.Warn().Err(err).Str("topic", p.Topic).Msg("cannot stop a mirrored topic; trying again")
		}
	}
}

// survey returns the metadata of each broker of the source that answers in time.
func (l *link) survey(partitions []*partition) []*view {
	ctx, cancel := context.WithTimeout(l.ctx, surveyTimeout)
	defer cancel()
	brokers := l.client.DiscoveredBrokers()
	views := make([]*view, len(brokers))
	var asked sync.WaitGroup
	for i, broker := range brokers {
		asked.Go(func() { views[i], _ = askMetadata(ctx, broker, partitions) }) // nil on an error
	}
	asked.Wait()
	return slices.DeleteFunc(views, func(v *view) bool { return v == nil })
}
