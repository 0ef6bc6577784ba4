package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

// cutsTimeout ends the wait for the copies before a backup gives up on the answer.
const cutsTimeout = 12 * time.Second

// Cuts takes a [cut] of each source that uses transactions, since a backup cannot hold back those. With await,
// it returns once the copies have reached them. They then hold whole transactions for as long as the digest stays the same.
func (s *Service) Cuts(ctx context.Context, await bool) (sources wire.Sources, err error) {
	ctx, cancel := context.WithTimeout(ctx, cutsTimeout)
	defer cancel()
	image := s.image()
	for mirror := range image.Mirrors() {
		topics := inState(image.MirroredTopics(mirror.ID), metadata.Copying, metadata.Paused)
		transacts, err := s.transacts(ctx, mirror.ID, topics)
		if err != nil {
			sources.Silent = append(sources.Silent, mirror.Name)
		}
		if !transacts {
			continue
		}
		var c *cut
		source, err := s.sourceOf(mirror.ID)
		if err == nil {
			c, err = source.takeCut(ctx, topics, nil)
		}
		for err == nil && await && !s.hasReached(ctx, mirror.ID, c) {
			if !watch.Sleep(ctx, retryInterval) {
				err = errors.New("it is behind its source, and may have half of a transaction")
			}
		}
		if err != nil {
			// The source's error code would read as this cluster's.
			return sources, protocol.Errorf(kerr.ConcurrentTransactions, "mirror %s: %v", mirror.Name, err)
		}
		sources.Digest = sha256.Sum256(fmt.Appendf(slices.Clone(sources.Digest[:]), "%#v", c.producers))
	}
	return sources, nil
}

// hasReached reports whether a mirror has copied a cut's records, and the offsets of the groups that it follows.
func (s *Service) hasReached(ctx context.Context, mirrorID protocol.UUID, c *cut) bool {
	here := s.gather(ctx, s.image(), question{Progress: []protocol.UUID{mirrorID}, Offsets: mirrorID})
	if remaining(c.topics, c.ends, here.progress) > 0 {
		return false
	}
	for group, positions := range c.groups.offsets {
		if _, left := here.notes[mirrorID].Groups[group]; left {
			continue
		}
		for at, p := range positions {
			if end, copied := c.ends[at]; copied && here.offsets[group][at].offset < min(p.offset, end) {
				return false
			}
		}
	}
	return true
}
