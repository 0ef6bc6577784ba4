package metadata

import (
	"maps"
	"reflect"
	"slices"

	"github.com/klamm/klamm/protocol"
)

// Change leads from one image to a later one.
type Change struct {
	Old, New *Image
	// Topics lists the topics that were created or deleted, or whose partitions
	// or settings changed. One that was deleted comes before the one that took its name.
	// One that the same entry created and deleted is in neither image.
	Topics []protocol.UUID
	// These say which other parts changed.
	Brokers, BrokerConfigs, GroupConfigs, Features, ACLs, Quotas, Credentials bool
	// ViaSnapshot says that a snapshot lies between the images. What New lacks may
	// then never have been removed: restored controllers may have forgotten it.
	ViaSnapshot bool
}

// Diff returns the change between any two images, as after a snapshot.
func Diff(from, to *Image) Change {
	e := edit{listed: make(map[protocol.UUID]bool), Change: Change{
		Old:         from,
		New:         to,
		Brokers:     !slices.EqualFunc(from.brokers, to.brokers, deepEqual),
		Features:    !maps.Equal(from.features, to.features),
		ACLs:        differ(&from.acls, &to.acls),
		Quotas:      differ(&from.quotas, &to.quotas),
		Credentials: differ(&from.credentials, &to.credentials),
	}}
	for topic := range from.Topics() {
		if to.TopicByID(topic.ID) == nil {
			e.touch(topic.ID)
		}
	}
	for topic := range to.Topics() {
		old := from.TopicByID(topic.ID)
		if old == nil || old.Grows != topic.Grows || old != topic && !slices.EqualFunc(old.Partitions, topic.Partitions, (*Partition).Equal) {
			e.touch(topic.ID)
		}
	}
	for _, image := range []*Image{from, to} {
		for resource := range image.configs.values() {
			if !maps.Equal(from.Configs(resource.Kind, resource.Name), to.Configs(resource.Kind, resource.Name)) {
				e.configsChanged(resource.Kind, resource.Name)
			}
		}
	}
	return e.Change
}

func differ[T any](a, b *tree[*T]) bool {
	return !slices.EqualFunc(slices.Collect(a.values()), slices.Collect(b.values()), deepEqual)
}

func deepEqual[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }
