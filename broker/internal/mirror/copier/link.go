package copier

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/mirror/source"
	"github.com/klamm/klamm/protocol"
)

const (
	// refreshInterval bounds how long a cursor stays with a leader that does not know it has been replaced.
	refreshInterval = 10 * time.Second
	requestTimeout  = 30 * time.Second
	// maxResponseBytes is above the largest batch that a broker takes by default, 100 MiB.
	maxResponseBytes = 128 << 20
)

// link keeps a cursor running for each partition that this broker copies for one mirror.
type link struct {
	*Copier
	mirror *metadata.Mirror
	// complaints is for what may repeat each second, for each partition.
	logger, complaints zerolog.Logger
	ctx                context.Context
	stop               context.CancelFunc
	// wake is sent when the partitions change or a cursor ends.
	wake       signal
	partitions atomic.Pointer[[]*partition]

	// The rest belongs to the link's goroutine.
	client   *kgo.Client
	cursors  map[*partition]*cursor
	fetchers map[destination]*fetcher
}

// route is what the source's metadata says of a partition.
type route struct {
	leader, leaderEpoch int32
	// topicID is zero if the source has none.
	topicID protocol.UUID
}

func startLink(c *Copier, mirror *metadata.Mirror) *link {
	l := &link{
		Copier: c, mirror: mirror, logger: c.options.Logger.With().Str("mirror", mirror.Name).Logger(),
		wake: make(signal, 1), fetchers: map[destination]*fetcher{},
	}
	l.complaints = l.logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	l.ctx, l.stop = context.WithCancel(c.running)
	l.partitions.Store(new([]*partition))
	c.tasks.Go(l.run)
	return l
}

func (l *link) assign(partitions []*partition) {
	l.partitions.Store(&partitions)
	l.wake.send()
}

// open leaves retries to the link, which then shows the trouble at once.
func (l *link) open() (*kgo.Client, error) {
	return source.Open(l.mirror.Client, l.options.Dial,
		kgo.RequestRetries(0), kgo.RequestTimeoutOverhead(requestTimeout), kgo.BrokerMaxReadBytes(maxResponseBytes))
}

func (l *link) run() {
	defer func() {
		for _, c := range l.cursors {
			c.end(context.Canceled)
		}
		if l.client != nil {
			l.client.Close()
		}
	}()
	for backoff := firstBackoff; ; {
		began := time.Now()
		select {
		case <-l.wake:
		case <-time.After(refreshInterval):
		case <-l.ctx.Done():
			return
		}
		if backoff = min(2*backoff, maxBackoff); time.Since(began) > maxBackoff {
			backoff = firstBackoff
		}
		l.refresh()
		if !sleep(l.ctx, backoff) {
			return
		}
	}
}

// refresh starts the cursors that are missing, and replaces those whose leader has changed.
func (l *link) refresh() {
	partitions := *l.partitions.Load()
	view, viewErr := l.describe(partitions)
	cursors := make(map[*partition]*cursor, len(partitions))
	verdicts := map[*partition]*verdict{}
	for _, p := range partitions {
		to, err := route{}, viewErr
		if err == nil {
			to, err = view.route(l.mirror, p)
		}
		c := l.cursors[p]
		if c != nil && (err == nil && to.leaderEpoch > c.route.leaderEpoch || verdictIn(err) != nil) {
			c.end(context.Canceled)
		}
		switch {
		case c != nil && c.ctx.Err() == nil:
			cursors[p] = c
			continue
		case verdictIn(err) != nil:
		case c != nil && verdictIn(context.Cause(c.ctx)) != nil:
			// The cursor stays, so that no other appends anything while its verdict stands.
			cursors[p], err = c, context.Cause(c.ctx)
		case err == nil:
			if c, err = l.startCursor(p, to); err == nil {
				cursors[p] = c
				continue
			}
		}
		if v := verdictIn(err); v != nil {
			verdicts[p] = v
		}
		l.noteTrouble(p, err)
	}
	l.cursors = cursors
	l.carryOut(verdicts)
}

func (l *link) startCursor(p *partition, to route) (*cursor, error) {
	c, err := newCursor(l, p, to)
	if err != nil {
		return nil, err
	}
	at := destination{to.leader, to.topicID != protocol.UUID{}}
	if l.fetchers[at] == nil {
		l.fetchers[at] = startFetcher(l, at)
	}
	l.fetchers[at].add(c)
	return c, nil
}

// noteTrouble has the partition tried again. It may be called from any goroutine.
func (l *link) noteTrouble(p *partition, err error) {
	if p.current.Err() == nil && l.ctx.Err() == nil {
		p.ledger.noteTrouble(err)
		if !kerr.IsRetriable(err) { // as each change of leader is
			l.complaints.Warn().Err(err).Stringer("partition", p.TopicPartition).Msg("cannot copy from the source")
		}
	}
	l.wake.send()
}

func (l *link) describe(partitions []*partition) (*view, error) {
	if l.client == nil {
		client, err := l.open()
		if err != nil {
			return nil, err
		}
		l.client = client
	}
	ctx, cancel := context.WithTimeout(l.ctx, refreshInterval)
	defer cancel()
	return askMetadata(ctx, l.client, partitions)
}

// view is one broker's metadata.
type view struct {
	clusterID  string
	topics     map[string]*kmsg.MetadataResponseTopic
	partitions map[protocol.TopicPartition]*kmsg.MetadataResponseTopicPartition
}

func askMetadata(ctx context.Context, broker kmsg.Requestor, partitions []*partition) (*view, error) {
	v := &view{topics: map[string]*kmsg.MetadataResponseTopic{}, partitions: map[protocol.TopicPartition]*kmsg.MetadataResponseTopicPartition{}}
	for _, p := range partitions {
		v.topics[p.Topic] = nil
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{}, false
	for _, name := range slices.Sorted(maps.Keys(v.topics)) {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return nil, fmt.Errorf("the source does not answer: %w", err)
	}
	if response.ClusterID != nil {
		v.clusterID = *response.ClusterID
	}
	for i := range response.Topics {
		if topic := &response.Topics[i]; topic.Topic != nil {
			v.topics[*topic.Topic] = topic
			for j := range topic.Partitions {
				v.partitions[protocol.TopicPartition{Topic: *topic.Topic, Partition: topic.Partitions[j].Partition}] = &topic.Partitions[j]
			}
		}
	}
	return v, nil
}

// route returns a partition's leader, or a [*verdict] if the source is not the one that was copied.
// Its leaderEpoch is set even if the partition has no leader.
func (v *view) route(mirror *metadata.Mirror, p *partition) (route, error) {
	none := route{leader: metadata.NoLeader, leaderEpoch: noEpoch}
	topic, state := v.topics[p.Topic], v.partitions[p.TopicPartition]
	switch {
	case v.clusterID != "" && v.clusterID != mirror.SourceClusterID:
		return none, stopf(noEpoch, "the source's address now leads to another cluster: its id is %.64q, and was %.64q", v.clusterID, mirror.SourceClusterID)
	case topic != nil && topic.ErrorCode != 0:
		return none, fmt.Errorf("the source does not show the topic: %w", kerr.ErrorForCode(topic.ErrorCode))
	case topic != nil && p.SourceID != protocol.UUID{} && topic.TopicID != protocol.UUID{} && topic.TopicID != p.SourceID:
		return none, stopf(noEpoch, "the topic was deleted and created again in the source: its id is %s, and was %s", protocol.UUID(topic.TopicID), p.SourceID)
	case topic == nil || state == nil:
		return none, fmt.Errorf("the source does not show the partition: %w", kerr.UnknownTopicOrPartition)
	}
	to := route{state.Leader, state.LeaderEpoch, topic.TopicID}
	if to.leader < 0 {
		return to, fmt.Errorf("the partition has no leader in the source: %w", kerr.LeaderNotAvailable)
	}
	return to, nil
}
