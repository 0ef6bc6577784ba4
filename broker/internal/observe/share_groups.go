package observe

import (
	"cmp"
	"context"

	"github.com/klamm/klamm/protocol"
)

// addStartOffsets gives a share group's start offsets as its commits. They are
// kept by other coordinators, so their history is only what surveys have seen.
func (o *Observer) addStartOffsets(ctx context.Context, group *Group) {
	starts, err := o.options.Coordinator.ShareOffsets(ctx, group.ID)
	image := o.Image()
	o.mu.Lock()
	defer o.mu.Unlock()
	now, g := o.now(), &groupHistory{offsets: map[protocol.TopicPartition]History{}}
	former := cmp.Or(o.groups[group.ID], g)
	for _, start := range starts {
		topic := image.TopicByID(start.TopicID)
		if topic == nil {
			continue
		}
		name := protocol.TopicPartition{Topic: topic.Name, Partition: start.Partition}
		h := former.offsets[name]
		if len(h) == 0 || now-h[len(h)-1].at >= sampleInterval {
			h.push(now, start.Offset)
		}
		g.offsets[name] = h
		group.Commits = append(group.Commits, Commit{name, h.Series(now, start.Offset)})
	}
	g.committed, o.groups[group.ID], group.Quiet = now, g, maxAge
	group.Incomplete = err != nil
}
