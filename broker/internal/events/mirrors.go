package events

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// mirror shows nothing of the client settings but the source's addresses.
func (n *narrator) mirror(now *metadata.Mirror) {
	resource, details := "mirror:"+now.Name, Details{"from": now.Client["bootstrap.servers"]}
	switch old := n.Old.Mirror(now.Name); {
	case old == nil:
		details["cluster"], details["topics"], details["acls"] = now.SourceClusterID, strings.Join(now.Topics, " "), strconv.FormatBool(now.ACLs)
		if now.Since != 0 {
			details["since"] = time.UnixMilli(now.Since).UTC().Format(time.RFC3339)
		}
		n.add(MirrorCreated, resource, details)
	case !now.Finished && !maps.Equal(old.Client, now.Client):
		n.add(MirrorChanged, resource, details)
	}
}

// mirroring leaves out the steps on the way to a promotion.
func (n *narrator) mirroring(r *metadata.MirroringRecord) {
	topic, mirror := n.New.TopicByID(r.TopicID), n.Old.MirrorByID(r.MirrorID)
	switch {
	case topic == nil || mirror == nil:
	case r.State == metadata.Stopped:
		n.add(MirrorStopped, "topic:"+topic.Name, Details{"mirror": mirror.Name, "reason": r.Reason})
	case r.State == metadata.Promoted:
		n.add(MirrorPromoted, "topic:"+topic.Name, Details{"mirror": mirror.Name})
	}
}
