package loader

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Controllers that are restored from a backup use Raft's indexes and terms a
// second time, so neither tells their new entries from the ones that they lost.
// Each active controller therefore begins a timeline, with a random id, in the
// first entry that it commits, and the image lists the timelines that led to it.
// An entry that the backup lacks lies on a timeline that the restored image does
// not list, or past the point where that image's next timeline begins.
//
// A timeline is stored as the settings of a resource that no request can name.
// Its name is the index that it begins after, padded so that names sort.
const (
	timelineResource kmsg.ConfigResourceType = -1
	timelineIDKey                            = "id"
	maxTimelines                             = 1000
)

// ErrDiverged is what a node stops with, after its name, if its position is [Diverged].
var ErrDiverged = errors.New("has metadata that the controllers lack, as after they were restored from a backup; " +
	"restart the node, and if it is a controller, restore it too")

// Position is a place in the history of the metadata.
type Position struct {
	Index uint64
	// Timeline and TimelineID are empty for an image that lists no timeline.
	Timeline, TimelineID string
}

// Ancestry says how a [Position] relates to an image.
type Ancestry int8

const (
	// Ancestor is a position that the image's history passes through.
	Ancestor Ancestry = iota
	// Diverged is one that it does not, or not yet.
	Diverged
	// Forgotten is one from before the oldest timeline that the image still lists.
	Forgotten
)

func timelineAfter(index uint64) string { return fmt.Sprintf("%020d", index) }

func timelines(image *metadata.Image) []string {
	return slices.Collect(image.ConfigResources(timelineResource))
}

// BeginTimeline returns the records that begin a timeline in the entry after an image.
func BeginTimeline(image *metadata.Image) []metadata.Record {
	records := []metadata.Record{&metadata.ConfigRecord{
		Kind: timelineResource, Name: timelineAfter(image.Index()), Values: map[string]string{timelineIDKey: protocol.NewUUID().String()},
	}}
	if listed := timelines(image); len(listed) >= maxTimelines {
		records = append(records, &metadata.ConfigRecord{Kind: timelineResource, Name: listed[0]})
	}
	return records
}

// PositionOf returns an image's position.
func PositionOf(image *metadata.Image) Position {
	position := Position{Index: image.Index()}
	if listed := timelines(image); len(listed) > 0 {
		position.Timeline = listed[len(listed)-1]
		position.TimelineID = image.Configs(timelineResource, position.Timeline)[timelineIDKey]
	}
	return position
}

// In says whether an image's history passes through the position.
func (p Position) In(image *metadata.Image) Ancestry {
	listed := timelines(image)
	at, found := slices.BinarySearch(listed, p.Timeline)
	switch {
	case p.Index > image.Index():
		return Diverged
	case p.Timeline == "":
		return Ancestor
	case !found && at == 0 && len(listed) >= maxTimelines:
		return Forgotten
	case !found, image.Configs(timelineResource, p.Timeline)[timelineIDKey] != p.TimelineID:
		return Diverged
	case at+1 < len(listed) && timelineAfter(p.Index) > listed[at+1]:
		return Diverged
	}
	return Ancestor
}
