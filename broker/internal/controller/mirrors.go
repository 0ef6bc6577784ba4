package controller

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// maxMirrors bounds the clients that each broker keeps of other clusters.
const maxMirrors = 100

// MirrorChange is one change to a mirror. Beside MirrorID and Follower, one field is set.
// Any change may be sent again after the controller has carried it out.
type MirrorChange struct {
	MirrorID protocol.UUID
	// Follower is set by a broker that follows the source. The change is refused if another does by now.
	Follower *int32 `json:",omitempty"`

	// Create adds a mirror.
	Create *metadata.Mirror `json:",omitempty"`
	// Client replaces its client settings.
	Client map[string]string `json:",omitempty"`
	// Topics creates topics, or brings them in line with the source.
	Topics []SourceTopic `json:",omitempty"`
	// Stop gives the reason for each topic that is to be copied no more.
	Stop map[protocol.UUID]string `json:",omitempty"`
	// ACLs adds and removes access rules.
	ACLs *ACLChanges `json:",omitempty"`
	// Step takes topics along the way to their promotion.
	Step *PromotionStep `json:",omitempty"`
	// Finish has a mirror that has no read-only topics follow nothing more.
	Finish bool `json:",omitempty"`
	// Remove removes such a mirror. Discard removes any, and deletes its read-only topics.
	Remove, Discard bool `json:",omitempty"`
}

// ACLChanges are the rules that the source has gained and lost.
type ACLChanges struct{ Add, Remove []metadata.ACL }

// ChangeMirror decides a change. refused says, by name, which of its Topics stay as they were, and why.
// OPERATION_NOT_ATTEMPTED means that the image has moved on from the one that the change was made for.
func (c Controller) ChangeMirror(change MirrorChange) (_ []metadata.Record, refused map[string]string, err error) {
	d := c.begin()
	switch mirror := d.Image.MirrorByID(change.MirrorID); {
	case mirror == nil && change.Create != nil:
		err = d.createMirror(*change.Create)
	case mirror == nil && (change.Remove || change.Discard), change.Create != nil:
	case mirror == nil:
		err = protocol.Errorf(kerr.ResourceNotFound, "the mirror has been deleted")
	case change.Follower != nil && *change.Follower != d.Image.MirrorFollower(mirror.ID):
		err = protocol.Errorf(kerr.OperationNotAttempted, "broker %d no longer follows the mirror", *change.Follower)
	default:
		refused, err = d.changeMirror(*mirror, change)
	}
	if err != nil {
		return nil, nil, err
	}
	return d.finish(), refused, nil
}

func (d *decision) changeMirror(mirror metadata.Mirror, change MirrorChange) (refused map[string]string, err error) {
	switch {
	case change.Remove, change.Discard:
		err = d.removeMirror(mirror, change.Discard)
	case mirror.Finished && change.Client != nil:
		err = protocol.Errorf(kerr.InvalidRequest, "mirror %s has been promoted, and has no source any more", mirror.Name)
	case mirror.Finished:
	case change.Client != nil:
		if !maps.Equal(mirror.Client, change.Client) {
			mirror.Client = change.Client
			d.emit(&metadata.MirrorRecord{Mirror: mirror})
		}
	case change.Topics != nil:
		refused = d.followTopics(&mirror, change.Topics)
	case change.Stop != nil:
		for _, topic := range d.Image.MirroredTopics(mirror.ID) {
			if reason, named := change.Stop[topic.ID]; named && topic.Mirroring.State == metadata.Copying {
				d.emit(inState(topic, metadata.Stopped, reason))
			}
		}
	case change.ACLs != nil:
		err = d.followACLs(mirror, *change.ACLs)
	case change.Step != nil:
		err = d.stepToPromotion(mirror, *change.Step)
	case change.Finish:
		if err = d.checkAllPromoted(mirror); err == nil {
			// The credentials are of no further use.
			mirror.Client = map[string]string{"bootstrap.servers": mirror.Client["bootstrap.servers"]}
			mirror.Finished, mirror.CopiedACLs, mirror.Promoted = true, nil, nil
			d.emit(&metadata.MirrorRecord{Mirror: mirror})
		}
	}
	return refused, err
}

func (d *decision) createMirror(mirror metadata.Mirror) error {
	switch {
	case d.Image.Mirror(mirror.Name) != nil:
		return protocol.Errorf(kerr.DuplicateResource, "mirror %s already exists", mirror.Name)
	case len(slices.Collect(d.Image.Mirrors())) >= maxMirrors:
		return protocol.Errorf(kerr.PolicyViolation, "a cluster may have %d mirrors; delete one first", maxMirrors)
	}
	d.emit(&metadata.MirrorRecord{Mirror: mirror})
	return nil
}

// removeMirror never leaves a read-only topic behind, since nothing could open it.
func (d *decision) removeMirror(mirror metadata.Mirror, discard bool) error {
	for _, topic := range d.Image.MirroredTopics(mirror.ID) {
		if discard && topic.ReadOnly() {
			d.emit(&metadata.RemoveTopicRecord{ID: topic.ID})
		}
	}
	if err := d.checkAllPromoted(mirror); err != nil {
		return err
	}
	d.emit(&metadata.RemoveMirrorRecord{Name: mirror.Name})
	return nil
}

func (d *decision) checkAllPromoted(mirror metadata.Mirror) error {
	if slices.ContainsFunc(d.Image.MirroredTopics(mirror.ID), (*metadata.Topic).ReadOnly) {
		return protocol.Errorf(kerr.OperationNotAttempted, "mirror %s has topics that are not promoted", mirror.Name)
	}
	return nil
}

// followACLs removes only what the mirror has added, so a rule that was here before stays.
func (d *decision) followACLs(mirror metadata.Mirror, changes ACLChanges) error {
	copied := make(map[metadata.ACL]bool, len(mirror.CopiedACLs))
	for _, acl := range mirror.CopiedACLs {
		copied[acl] = true
	}
	var records []metadata.Record
	for _, acl := range changes.Remove {
		if copied[acl] {
			records = append(records, &metadata.RemoveACLRecord{ACL: acl})
			delete(copied, acl)
		}
	}
	mirror.CopiedACLs = slices.DeleteFunc(slices.Clone(mirror.CopiedACLs), func(acl metadata.ACL) bool { return !copied[acl] })
	for _, acl := range changes.Add {
		if err := CheckACL(acl); err != nil {
			return err
		}
		if d.Image.HasACL(acl) {
			continue
		}
		records = append(records, &metadata.ACLRecord{ACL: acl})
		if !copied[acl] {
			mirror.CopiedACLs, copied[acl] = append(mirror.CopiedACLs, acl), true
		}
	}
	if len(records) > 0 {
		d.emit(append(records, &metadata.MirrorRecord{Mirror: mirror})...)
	}
	return nil
}

func inState(topic *metadata.Topic, state metadata.MirrorState, reason string) metadata.Record {
	mirroring := *topic.Mirroring
	mirroring.State, mirroring.Reason = state, reason
	return &metadata.MirroringRecord{TopicID: topic.ID, Mirroring: mirroring}
}
