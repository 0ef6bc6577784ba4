package mirror

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/mirroradmin"
)

// Visible reports whether the asker may describe a topic or a group.
type Visible func(kind kmsg.ACLResourceType, name string) bool

// Everything is the [Visible] of the cluster itself.
func Everything(kmsg.ACLResourceType, string) bool { return true }

// Status describes a mirror, or for an empty name all of them, in order; only a name can make it fail.
// It asks every broker once and the source nothing, and does neither if the cluster has no mirror.
func (s *Service) Status(ctx context.Context, name string, visible Visible) ([]mirroradmin.Status, error) {
	if name != "" {
		if _, err := s.find(ctx, name); err != nil {
			return nil, err
		}
	}
	image := s.image()
	var q question
	var mirrors []*metadata.Mirror
	for mirror := range image.Mirrors() {
		if name == "" || mirror.Name == name {
			mirrors, q.Progress = append(mirrors, mirror), append(q.Progress, mirror.ID)
		}
	}
	statuses := []mirroradmin.Status{}
	if len(mirrors) == 0 {
		return statuses, nil
	}
	reports := s.gather(ctx, image, q)
	for _, mirror := range mirrors {
		noted, answered := reports.notes[mirror.ID]
		if !answered && !mirror.Finished {
			noted.Trouble = fmt.Sprintf("broker %d, which follows the source, does not answer", image.MirrorFollower(mirror.ID))
		}
		statuses = append(statuses, describe(image, mirror, reports.progress, noted, visible))
	}
	return statuses, nil
}

func describe(image *metadata.Image, mirror *metadata.Mirror, reported progress, noted notes, visible Visible) mirroradmin.Status {
	status := mirroradmin.Status{
		Name: mirror.Name, State: mirroradmin.Copying, From: mirror.Client[serversKey], SourceClusterID: mirror.SourceClusterID,
		Patterns: append([]string{}, mirror.Topics...), ACLs: mirror.ACLs, Follower: image.MirrorFollower(mirror.ID),
		LastContact: noted.LastContact, Trouble: noted.Trouble, Lag: noLag(), Topics: []mirroradmin.Topic{},
	}
	if mirror.Finished {
		status.State, status.Follower = mirroradmin.Promoted, metadata.NoLeader
	}
	if mirror.Since != 0 {
		status.Since = time.UnixMilli(mirror.Since).UTC()
	}
	left := maps.Clone(noted.Topics)
	for _, topic := range image.MirroredTopics(mirror.ID) {
		delete(left, topic.Name)
		if !visible(kmsg.ACLResourceTypeTopic, topic.Name) {
			continue
		}
		described := describeTopic(topic, reported)
		if described.State == mirroradmin.Copying {
			described.Trouble = cmp.Or(described.Trouble, noted.Topics[topic.Name])
			status.Lag = together(status.Lag, described.Lag)
		}
		status.Topics = append(status.Topics, described)
	}
	status.LeftTopics = listLeft(left, kmsg.ACLResourceTypeTopic, visible)
	status.LeftGroups = listLeft(noted.Groups, kmsg.ACLResourceTypeGroup, visible)
	return status
}

func describeTopic(topic *metadata.Topic, reported progress) mirroradmin.Topic {
	described := mirroradmin.Topic{Name: topic.Name, Partitions: []mirroradmin.Partition{}}
	switch topic.Mirroring.State {
	case metadata.Promoted:
		described.State = mirroradmin.Promoted
		return described
	case metadata.Stopped:
		described.State, described.Trouble = mirroradmin.Stopped, topic.Mirroring.Reason
	case metadata.Paused, metadata.Promoting:
		described.State, described.Trouble = mirroradmin.Promoting, "if klamm mirror promote is no longer running, run it again"
	case metadata.Copying:
		described.State, described.Lag = mirroradmin.Copying, noLag()
	}
	for index, state := range topic.Partitions {
		partition := mirroradmin.Partition{Partition: int32(index), Leader: state.Leader}
		report, ok := reported[partitionID{topic.ID, int32(index)}]
		switch {
		case ok:
			partition.Copied, partition.LastContact, partition.Trouble = &report.Copied, report.LastContact, report.Trouble
		case state.Leader == metadata.NoLeader:
			partition.Trouble = "it has no leader here"
		}
		if ok && report.SourceEnd >= 0 {
			partition.SourceEnd, partition.LagRecords = &report.SourceEnd, new(max(report.SourceEnd-report.Copied, 0))
			if *partition.LagRecords == 0 && report.Trouble != "" {
				partition.LagRecords = nil // the source may have taken more since
			}
		}
		if !report.CaughtUpAt.IsZero() {
			partition.LagSeconds = new(max(int64(time.Since(report.CaughtUpAt)/time.Second), 0))
		}
		if partition.Trouble != "" && described.Trouble == "" {
			described.Trouble = fmt.Sprintf("partition %d: %s", index, partition.Trouble)
		}
		described.Missed += report.Missed
		described.Lag = together(described.Lag, partition.Lag)
		described.Partitions = append(described.Partitions, partition)
	}
	return described
}

func noLag() mirroradmin.Lag { return mirroradmin.Lag{LagRecords: new(int64), LagSeconds: new(int64)} }

func together(a, b mirroradmin.Lag) (sum mirroradmin.Lag) {
	if a.LagRecords != nil && b.LagRecords != nil {
		sum.LagRecords = new(*a.LagRecords + *b.LagRecords)
	}
	if a.LagSeconds != nil && b.LagSeconds != nil {
		sum.LagSeconds = new(max(*a.LagSeconds, *b.LagSeconds))
	}
	return sum
}

func listLeft(reasons map[string]string, kind kmsg.ACLResourceType, visible Visible) []mirroradmin.Left {
	left := []mirroradmin.Left{}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		if visible(kind, name) {
			left = append(left, mirroradmin.Left{Name: name, Reason: reasons[name]})
		}
	}
	return left
}
