package metadata

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// Change leads from one image to a later one.
type Change struct {
	Old, New *Image
	// Topics lists the topics that were created or deleted, or whose partitions
	// or settings changed. One that was deleted comes before the one that took its name.
	// One that the same entry created and deleted is in neither image.
	Topics []protocol.UUID
	// ACLs lists the rules that were added or removed, and Quotas the entities whose
	// limits were set or removed. Either may have repeats. New says what holds now.
	ACLs   []ACL
	Quotas []map[string]*string
	// These say which other parts changed.
	Brokers, BrokerConfigs, GroupConfigs, Features, Credentials, Mirrors bool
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
		Credentials: differ(&from.credentials, &to.credentials),
		Mirrors:     differ(&from.mirrors, &to.mirrors),
	}}
	for _, acl := range differences(&from.acls, &to.acls, (*ACL).key) {
		e.ACLs = append(e.ACLs, *acl)
	}
	for _, quota := range differences(&from.quotas, &to.quotas, func(q *Quota) string { return EntityKey(q.Entity) }) {
		e.Quotas = append(e.Quotas, quota.Entity)
	}
	for topic := range from.Topics() {
		if to.TopicByID(topic.ID) == nil {
			e.touch(topic.ID)
		}
	}
	for topic := range to.Topics() {
		old := from.TopicByID(topic.ID)
		if old == nil || old.Grows != topic.Grows || !deepEqual(old.Mirroring, topic.Mirroring) ||
			old != topic && !slices.EqualFunc(old.Partitions, topic.Partitions, (*Partition).Equal) {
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

// differences returns a value for each key at which two trees differ.
func differences[T any](a, b *tree[*T], key func(*T) string) (values []*T) {
	before, after := slices.Collect(a.values()), slices.Collect(b.values())
	for len(before) > 0 && len(after) > 0 {
		if deepEqual(before[0], after[0]) {
			before, after = before[1:], after[1:]
			continue
		}
		switch strings.Compare(key(before[0]), key(after[0])) {
		case -1:
			values, before = append(values, before[0]), before[1:]
		case 1:
			values, after = append(values, after[0]), after[1:]
		default:
			values, before, after = append(values, after[0]), before[1:], after[1:]
		}
	}
	return slices.Concat(values, before, after)
}

func deepEqual[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }
