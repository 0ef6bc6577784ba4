package backup

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

// farewellTimeout bounds the requests that end a hold or a pause. Both end by themselves if those fail.
const farewellTimeout = 4 * time.Second

// survey is the catalog, and what each leader has said of its logs since.
type survey struct {
	wire.Catalog
	logs map[wire.Key]surveyedLog
	// began comes before every answer. It has no monotonic reading, since it is compared with an earlier run's.
	began time.Time
}

// surveyedLog is one partition in a survey.
type surveyedLog struct {
	wire.Log
	topic  *wire.Topic
	leader int32
	began  time.Time
}

func (l surveyedLog) name() protocol.TopicPartition {
	return protocol.TopicPartition{Topic: l.topic.Name, Partition: l.Partition}
}

// uncompactedUntil reports whether a later survey found the same replica, and the cleaner has not touched it.
func (l surveyedLog) uncompactedUntil(later surveyedLog) bool {
	return l.topic != nil && later.topic != nil && l.LeaderEpoch == later.LeaderEpoch && l.Compactions == later.Compactions
}

// survey fails unless every partition has a leader that answers. It pauses compaction.
func (r *run) survey(ctx context.Context, via int32) (*survey, error) {
	s := &survey{logs: map[wire.Key]surveyedLog{}, began: time.Now().UTC()}
	if err := r.Cluster.Ask(ctx, via, wire.Question{Step: wire.ReadCatalog}, &s.Catalog); err != nil {
		return nil, err
	}
	answers, err := askEach[[]wire.Log](ctx, r.Cluster, s.dataLeaders(), wire.Question{Step: wire.ReadLogs})
	if err != nil {
		return nil, err
	}
	answered := map[wire.Key]surveyedLog{}
	for broker, logs := range answers {
		for _, log := range logs {
			if other, twice := answered[log.Key]; !twice || other.LeaderEpoch < log.LeaderEpoch {
				answered[log.Key] = surveyedLog{Log: log, leader: broker, began: s.began}
			}
		}
	}
	for i, topic := range s.Topics {
		if protocol.IsInternalTopic(topic.Name) {
			continue
		}
		for index := range int32(len(topic.Leaders)) {
			log, found := answered[wire.Key{TopicID: topic.ID, Partition: index}]
			if !found {
				return nil, errNoLeader(topic.Name, index)
			}
			log.topic = &s.Topics[i]
			s.logs[log.Key] = log
		}
	}
	return s, nil
}

func errNoLeader(topic string, index int32) error {
	return fmt.Errorf("partition %s has no leader that can answer for it; klamm doctor may say why", protocol.TopicPartition{Topic: topic, Partition: index})
}

// checkCovers makes sure that the high watermarks have passed what was acknowledged with acks=1 before an
// earlier survey. A leader that was elected since answers only once they have passed all that it had then.
func (s *survey) checkCovers(earlier *survey) error {
	for key, log := range s.logs {
		if then, existed := earlier.logs[key]; existed && then.LeaderEpoch == log.LeaderEpoch && log.HighWatermark < then.EndOffset {
			return fmt.Errorf("partition %s has records from before the backup that are not yet committed; it may have too few replicas in sync", log.name())
		}
	}
	return nil
}

// dataLeaders returns the brokers that lead any partition whose records are copied.
func (s *survey) dataLeaders() []int32 {
	return leadersOf(slices.DeleteFunc(slices.Clone(s.Topics), func(topic wire.Topic) bool { return protocol.IsInternalTopic(topic.Name) })...)
}

func leadersOf(topics ...wire.Topic) (brokers []int32) {
	for _, topic := range topics {
		for _, leader := range topic.Leaders {
			if leader >= 0 && !slices.Contains(brokers, leader) {
				brokers = append(brokers, leader)
			}
		}
	}
	return brokers
}

// askEach asks brokers at once, and waits for them all.
func askEach[Answer any](ctx context.Context, cluster Cluster, brokers []int32, question wire.Question) (answers map[int32]Answer, err error) {
	answers = map[int32]Answer{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, broker := range brokers {
		asking.Go(func() {
			var answer Answer
			failure := cluster.Ask(ctx, broker, question, &answer)
			mu.Lock()
			defer mu.Unlock()
			if answers[broker] = answer; failure != nil && !isPermanent(err) {
				err = fmt.Errorf("broker %d: %w", broker, failure)
			}
		})
	}
	asking.Wait()
	return answers, err
}

func (r *run) resumeCompaction(ctx context.Context) {
	if r.latest != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
		defer cancel()
		_, _ = askEach[any](ctx, r.Cluster, r.latest.dataLeaders(), wire.Question{Step: wire.ResumeCompaction})
	}
}
