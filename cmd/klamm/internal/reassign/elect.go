package reassign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

// Elected is a partition that an election has given another leader.
type Elected struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Leader    int32  `json:"leader"`
}

// Elect holds an election in those of some partitions that need one, or of all if the
// set is nil. It returns the new leaders, also if others could not be elected.
func (a Admin) Elect(ctx context.Context, how kadm.ElectLeadersHow, partitions kadm.TopicsSet) ([]Elected, error) {
	limited, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	results, err := kadm.NewClient(a.Client).ElectLeaders(limited, how, partitions)
	if err != nil {
		return nil, err
	}
	var changed kadm.TopicsSet
	var failures []error
	for topic, results := range results {
		for partition, result := range results {
			switch {
			case result.Err == nil:
				changed.Add(topic, partition)
			case !errors.Is(result.Err, kerr.ElectionNotNeeded) && !errors.Is(result.Err, kerr.UnknownTopicOrPartition):
				failures = append(failures, fmt.Errorf("%s: %w", protocol.TopicPartition{Topic: topic, Partition: partition}, admin.Explained(result.Err, result.ErrMessage)))
			}
		}
	}
	slices.SortFunc(failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })

	elected := []Elected{}
	// A leader that fails at once is never shown, and its successor is then the answer.
	_, err = a.awaitMetadata(ctx, changed.Topics(), func(metadata *kmsg.MetadataResponse) bool {
		elected = elected[:0]
		shown := true
		for name, p := range partitionsIn(metadata) {
			if changed.Lookup(name.Topic, name.Partition) {
				elected = append(elected, Elected{name.Topic, name.Partition, p.Leader})
				shown = shown && p.Leader >= 0 && (how != kadm.ElectPreferredReplica || slices.Index(p.Replicas, p.Leader) == 0)
			}
		}
		return shown
	})
	slices.SortFunc(elected, func(a, b Elected) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return elected, errors.Join(err, admin.JoinFirst(failures))
}
