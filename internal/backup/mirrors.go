package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
)

// cutSources moves a cut, in the mirrored topics, on to a later one of their sources, whose commits no coordinator here can hold back.
func (r *run) cutSources(ctx context.Context, via int32, c *cut) error {
	var sources wire.Sources
	err := r.Cluster.Ask(ctx, via, wire.Question{Step: wire.CutSources}, &sources)
	if err == nil {
		err = c.moveEnds(sources.Ends)
	}
	if err != nil {
		return fmt.Errorf("%w\n--ignore-mirror-sources backs up mirrored topics as they are, even with half of a transaction", err)
	}
	c.moveOffsets(sources.Groups)
	return nil
}

func (c *cut) moveEnds(ends []wire.End) error {
	for _, end := range ends {
		log, surveyed := c.logs[end.Key]
		if !surveyed || end.Offset < log.HighWatermark {
			return errors.New("the topics of a mirror's source kept changing")
		}
		log.HighWatermark = end.Offset
		c.logs[end.Key] = log
	}
	return nil
}

func (c *cut) moveOffsets(groups []archive.Group) {
	places := map[string]int{}
	for i, group := range c.groups.Groups {
		places[string(group.ID)] = i
	}
	for _, later := range groups {
		place, known := places[string(later.ID)]
		if !known {
			places[string(later.ID)], c.groups.Groups = len(c.groups.Groups), append(c.groups.Groups, later)
			continue
		}
		moved := map[wire.Key]bool{}
		for _, at := range later.Offsets {
			moved[wire.Key{TopicID: at.TopicID, Partition: at.Partition}] = true
		}
		group := &c.groups.Groups[place]
		group.Offsets = append(slices.DeleteFunc(group.Offsets, func(at archive.Offset) bool {
			return moved[wire.Key{TopicID: at.TopicID, Partition: at.Partition}]
		}), later.Offsets...)
	}
}
