package web

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/mirroradmin"
)

func init() { enter("GET /api/v1/mirrors", (*visit).listMirrors) }

type mirrorList struct {
	Mirrors []mirroradmin.Status `json:"mirrors"`
}

func (v *visit) listMirrors() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationDescribe); err != nil {
		return nil, err
	}
	return mirrorList{v.mirrors()}, nil
}

// mirrors returns what klamm mirror would show the visitor.
func (v *visit) mirrors() []mirroradmin.Status {
	if !v.seesCluster() {
		return nil
	}
	// Only a mirror's name can make it fail.
	statuses, _ := v.node.Mirrors.Status(v, "", func(kind kmsg.ACLResourceType, name string) bool { return v.may(kmsg.ACLOperationDescribe, kind, name) })
	return statuses
}

// mirrorOf names the mirror that alone may write to a topic, if there is one.
func (v *visit) mirrorOf(topic *metadata.Topic) string {
	if !topic.ReadOnly() {
		return ""
	}
	if mirror := v.image.MirrorByID(topic.Mirroring.MirrorID); mirror != nil {
		return mirror.Name
	}
	return ""
}

// collectMirrors covers the mirrors that this process's brokers follow, so that a cluster reports each once.
func (s *scrape) collectMirrors(mirrors []mirroradmin.Status, own []int32) {
	for _, mirror := range mirrors {
		if !slices.Contains(own, mirror.Follower) {
			continue
		}
		topics := map[string]float64{mirroradmin.Copying: 0, mirroradmin.Stopped: 0, mirroradmin.Promoting: 0, mirroradmin.Promoted: 0}
		for _, topic := range mirror.Topics {
			topics[topic.State]++
		}
		for state, count := range topics {
			s.emit("mirror_topics", "A mirror's topics in each state.", count, "mirror", mirror.Name, "state", state)
		}
		if mirror.LagRecords != nil {
			s.emit("mirror_lag_records", "Offsets that the source had at the last contact, and that the copy lacks.", float64(*mirror.LagRecords), "mirror", mirror.Name)
		}
		if mirror.LagSeconds != nil {
			s.emit("mirror_lag_seconds", "How long ago the copy last had all that the source had.", float64(*mirror.LagSeconds), "mirror", mirror.Name)
		}
	}
}
