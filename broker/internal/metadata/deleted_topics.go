package metadata

import (
	"slices"

	"github.com/klamm/klamm/protocol"
)

// maxDeletedTopics is how many of the latest deletions the image remembers.
const maxDeletedTopics = 4096

// WasDeleted reports whether a topic is among those most recently deleted. A broker that
// missed the deletion then knows that its log is not one that the controllers have lost.
func (m *Image) WasDeleted(topicID protocol.UUID) bool {
	return slices.Contains(m.deletedTopics, topicID)
}

// noteDeletion does nothing for an entry of the first release, whose snapshots have no place for it.
func (e *edit) noteDeletion(id protocol.UUID) {
	if kept := e.New.deletedTopics; e.New.clusterVersion >= 2 {
		e.New.deletedTopics = append(slices.Clip(kept[max(len(kept)+1-maxDeletedTopics, 0):]), id)
	}
}

// DeletedTopicsRecord carries the ids for [Image.WasDeleted] in a snapshot, oldest first.
type DeletedTopicsRecord struct{ IDs []protocol.UUID }

func (r *DeletedTopicsRecord) fields(c *codec) { list(c, &r.IDs, (*codec).uuid) }

func (r *DeletedTopicsRecord) apply(e *edit) error {
	e.New.deletedTopics = r.IDs
	return nil
}
