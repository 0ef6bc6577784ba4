package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

const (
	// cutsTimeout ends the wait for the copies before a backup gives up on the answer.
	cutsTimeout = 12 * time.Second
	// cutAttempts is how often one answer looks for a moment between two commits.
	cutAttempts = 10
)

// Cuts takes a [cut] of each source that uses transactions, since a backup cannot hold back
// their commits, and returns once the copies have reached them. A backup can end a log anywhere, so nothing is paused.
func (s *Service) Cuts(ctx context.Context) (sources wire.Sources, err error) {
	ctx, cancel := context.WithTimeout(ctx, cutsTimeout)
	defer cancel()
	image := s.image()
	for mirror := range image.Mirrors() {
		topics := inState(image.MirroredTopics(mirror.ID), metadata.Copying, metadata.Paused)
		transacts, err := s.transacts(ctx, mirror.ID, topics)
		if err == nil && transacts {
			err = s.addCut(ctx, &sources, mirror.ID, topics)
		}
		if err != nil {
			// The source's error code would read as this cluster's.
			return sources, protocol.Errorf(kerr.ConcurrentTransactions, "mirror %s: %v", mirror.Name, err)
		}
	}
	return sources, nil
}

func (s *Service) addCut(ctx context.Context, sources *wire.Sources, mirrorID protocol.UUID, topics []*metadata.Topic) error {
	source, err := s.sourceOf(mirrorID)
	if err != nil {
		return err
	}
	c, err := source.takeCut(ctx, topics, nil)
	for attempt := 1; err != nil && attempt < cutAttempts && watch.Sleep(ctx, stepInterval); attempt++ {
		c, err = source.takeCut(ctx, topics, nil)
	}
	if err != nil {
		return err
	}
	for {
		here := s.gather(ctx, s.image(), question{Progress: []protocol.UUID{mirrorID}, Offsets: mirrorID})
		if groups, known := c.followedGroups(here.offsets, here.notes[mirrorID].Groups); known && remaining(topics, c.ends, here.progress) == 0 {
			sources.Groups = append(sources.Groups, groups...)
			break
		}
		if !watch.Sleep(ctx, retryInterval) {
			return errors.New("it is behind its source, and may have half of a transaction")
		}
	}
	named := byName(topics)
	for at, offset := range c.ends {
		sources.Ends = append(sources.Ends, wire.End{Key: wire.Key{TopicID: named[at.Topic].ID, Partition: at.Partition}, Offset: offset})
	}
	return nil
}

// followedGroups returns the cut's offsets, but for the groups that are left alone here. Which those
// are is known once the follower has either committed or left each offset.
func (c *cut) followedGroups(held offsetsByGroup, left map[string]string) (groups []archive.Group, known bool) {
	topics := byName(c.topics)
	for id, positions := range c.groups.offsets {
		if _, isLeft := left[id]; isLeft {
			continue
		}
		group := archive.Group{ID: []byte(id)}
		for at, p := range positions {
			if _, copied := c.ends[at]; !copied {
				continue
			}
			if _, committed := held[id][at]; !committed {
				return nil, false
			}
			group.Offsets = append(group.Offsets, archive.Offset{
				TopicID: topics[at.Topic].ID, Partition: at.Partition, Offset: p.offset, LeaderEpoch: -1, Metadata: []byte(p.metadata),
			})
		}
		groups = append(groups, group)
	}
	return groups, true
}
