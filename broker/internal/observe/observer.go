package observe

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
)

// Options name the parts of the broker to observe.
type Options struct {
	NodeID      int32
	Settings    func() *config.Settings
	Replicas    *replica.Set
	Coordinator *coordinator.Coordinator
	Guard       *auth.Guard
	Peers       *peer.Dialer
	Quorum      Quorum
	Logger      zerolog.Logger
}

// Observer keeps one broker's history.
type Observer struct {
	options Options
	began   time.Time
	stop    context.CancelFunc
	sampler sync.WaitGroup
	// complaints is the log for what each request may set off again.
	complaints zerolog.Logger

	mu       sync.Mutex
	replicas map[*replica.Partition]*replicaHistory
	groups   map[string]*groupHistory

	// trails maps each *server.Conn that has fetched to its *Trail.
	trails sync.Map
	past   pastReaders
	recall recall
	// attached is the time of the last sample at which the node had a controller.
	attached atomic.Int64
}

// Start returns an observer that samples until Close.
func Start(options Options) *Observer {
	ctx, stop := context.WithCancel(context.Background())
	o := &Observer{
		options: options, began: time.Now(), stop: stop,
		complaints: options.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}),
		replicas:   map[*replica.Partition]*replicaHistory{}, groups: map[string]*groupHistory{},
	}
	o.sampler.Go(func() {
		ticker := time.NewTicker(sampleInterval)
		defer ticker.Stop()
		for {
			o.Sample(o.now())
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	})
	return o
}

// Sample takes the sample for a time since the observer began. Others may call it only after Close.
func (o *Observer) Sample(now time.Duration) {
	if o.options.Quorum.HasController() {
		o.attached.Store(int64(now))
	}
	o.sampleReplicas(now)
	o.sampleCommits(now)
	o.past.forget(now)
	o.recall.forget(now)
}

// Close joins the sampler.
func (o *Observer) Close() {
	o.stop()
	o.sampler.Wait()
}

func (o *Observer) now() time.Duration { return time.Since(o.began) }

// Local returns what this broker alone knows.
func (o *Observer) Local(ctx context.Context) *Survey {
	survey := &Survey{Partitions: o.surveyPartitions(), Disks: o.surveyDisks(), Readers: o.surveyReaders(), Losses: o.past.surveyLosses(o.now())}
	survey.Started = map[int32]time.Time{o.options.NodeID: o.began}
	o.surveyDamage(survey)
	o.surveyGroups(ctx, survey)
	o.surveyTransactions(ctx, survey)
	for _, t := range o.options.Guard.Quotas.Throttled() {
		survey.Throttles = append(survey.Throttles, Throttle{
			Broker: o.options.NodeID, Quota: t.Traffic.QuotaKey(), User: t.User, ClientID: t.ClientID,
			Rate: t.Rate, Delay: t.Delay, Age: time.Since(t.At),
		})
	}
	return survey
}
