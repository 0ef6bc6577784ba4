package newdir

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Acceptable splits a resource's dynamic settings into those that it may have under a
// broker with the default settings, and the keys of the others.
func Acceptable(defaults *config.Settings, kind kmsg.ConfigResourceType, name string, values map[string]string) (kept map[string]string, refused []string) {
	kept = map[string]string{}
	keep := func(key string) bool {
		// A listener's key names files and secrets that suit only the old cluster's listeners.
		if kind == kmsg.ConfigResourceTypeBroker && (strings.HasPrefix(key, "listener") || key == "advertised.listeners" || key == "min.insync.replicas" && name != "") {
			return false
		}
		kept[key] = values[key]
		if defaults.Check(kind, name, kept) != nil {
			delete(kept, key)
			return false
		}
		return true
	}
	// One value may be acceptable only beside another, so the refused get a second try.
	refused = slices.Sorted(maps.Keys(values))
	for range 2 {
		refused = slices.DeleteFunc(refused, keep)
	}
	return kept, refused
}

// Expired reports whether a topic's retention is going to delete a record of some age.
func Expired(topic string, settings config.TopicSettings, ageMs int64) bool {
	retentionMs := setting.TopicRetentionMs.Get(settings)
	return retentionMs >= 0 && ageMs > retentionMs && !protocol.IsInternalTopic(topic) && slices.Contains(setting.TopicCleanupPolicy.Get(settings), "delete")
}
