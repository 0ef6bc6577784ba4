package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// groupsPerRequest bounds what a source's coordinators are asked at once.
const groupsPerRequest = 200

// position is a committed offset.
type position struct {
	offset   int64
	metadata string
}

// unstable stands for an offset that an open transaction may change, and deleted for one that is to go.
const (
	deleted  = -1
	unstable = -2
)

type offsetsByGroup map[string]map[protocol.TopicPartition]position

func (o offsetsByGroup) put(group string, at protocol.TopicPartition, p position) {
	if o[group] == nil {
		o[group] = map[protocol.TopicPartition]position{}
	}
	o[group][at] = p
}

// sourceGroups is what a source has said of its groups.
type sourceGroups struct {
	// offsets has an entry for each group whose coordinator has answered, even if it has no offsets.
	offsets offsetsByGroup
	// active holds the groups that have members.
	active map[string]bool
	// denied lists the groups that the mirror may no longer describe.
	denied []string
}

// groups reads the stable offsets of the source's groups, and of those that had some before. With an error it returns what it could read.
func (r *remote) groups(ctx context.Context, earlier offsetsByGroup) (sourceGroups, error) {
	found := sourceGroups{offsets: offsetsByGroup{}, active: map[string]bool{}}
	names := slices.Collect(maps.Keys(earlier))
	listings, failure := askAll[*kmsg.ListGroupsResponse](ctx, r, kmsg.NewPtrListGroupsRequest())
	if len(listings) == 0 && failure != nil {
		return found, fmt.Errorf("listing the source's groups: %w", failure)
	}
	for _, listing := range listings {
		failure = cmp.Or(failure, kerr.ErrorForCode(listing.ErrorCode))
		for _, group := range listing.Groups {
			if group.GroupType != "share" {
				names = append(names, group.Group)
				found.active[group.Group] = !slices.Contains([]string{"", "Empty", "Dead"}, group.GroupState)
			}
		}
	}
	slices.Sort(names)
	for batch := range slices.Chunk(slices.Compact(names), groupsPerRequest) {
		request := kmsg.NewPtrOffsetFetchRequest()
		request.RequireStable = true
		for _, name := range batch {
			group := kmsg.NewOffsetFetchRequestGroup()
			group.Group = name
			request.Groups = append(request.Groups, group)
		}
		parts, err := askAll[*kmsg.OffsetFetchResponse](ctx, r, request)
		if !errors.Is(err, kerr.GroupAuthorizationFailed) {
			failure = cmp.Or(failure, err)
		}
		for _, part := range parts {
			for _, group := range part.Groups {
				failure = cmp.Or(failure, found.take(r, group))
			}
		}
	}
	if failure != nil {
		return found, fmt.Errorf("reading the source's groups: %w", failure)
	}
	return found, nil
}

func (g *sourceGroups) take(r *remote, group kmsg.OffsetFetchResponseGroup) error {
	switch err := kerr.ErrorForCode(group.ErrorCode); {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		g.denied = append(g.denied, group.Group)
		return nil
	case err != nil && !errors.Is(err, kerr.GroupIDNotFound):
		return err
	}
	positions := map[protocol.TopicPartition]position{}
	for _, topic := range group.Topics {
		if !r.selects(topic.Topic) {
			continue
		}
		for _, p := range topic.Partitions {
			switch at := (protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}); {
			case p.ErrorCode == kerr.UnstableOffsetCommit.Code:
				positions[at] = position{offset: unstable}
			case p.ErrorCode != 0:
				return kerr.ErrorForCode(p.ErrorCode)
			case p.Offset >= 0:
				positions[at] = position{p.Offset, *cmp.Or(p.Metadata, new(""))}
			}
		}
	}
	g.offsets[group.Group] = positions
	return nil
}

// changes returns what makes the offsets that are held here, for some topics by name, those of the source.
// None lies beyond what has been copied. A partition whose leader has not reported keeps what it has.
func (g sourceGroups) changes(held offsetsByGroup, topics map[string]*metadata.Topic, copied progress) (changes []groupOffsets) {
	for _, group := range slices.Sorted(maps.Keys(g.offsets)) {
		change := groupOffsets{Group: group}
		add := func(at protocol.TopicPartition, p position) {
			change.Offsets = append(change.Offsets, offset{at.Topic, topics[at.Topic].ID, at.Partition, p.offset, []byte(p.metadata)})
		}
		for at, p := range g.offsets[group] {
			if topics[at.Topic] == nil || p.offset == unstable {
				continue
			}
			report, reported := copied[partitionID{topics[at.Topic].ID, at.Partition}]
			p.offset = min(p.offset, report.Copied)
			if old, has := held[group][at]; reported && p.offset >= 0 && (!has || old != p) {
				add(at, p)
			}
		}
		for at := range held[group] {
			if _, kept := g.offsets[group][at]; !kept && topics[at.Topic] != nil {
				add(at, position{offset: deleted})
			}
		}
		if len(change.Offsets) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

// withRefusals adds the groups that the source withholds to those that this cluster has left.
func (g sourceGroups) withRefusals(left map[string]string) map[string]string {
	for _, group := range g.denied {
		left[group] = "the mirror's user lacks Describe on it in the source"
	}
	return left
}
