package web

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

const countPatience = 3 * time.Second

// lossWarnings says which records a topic would give up under new settings that it keeps under its old ones.
func (v *visit) lossWarnings(topic *metadata.Topic, before, after shownSettings) []string {
	warnings := []string{}
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	// lowered is true also where a withheld value leaves it open. The limit is then -1.
	lowered := func(policy, name string) (limit int64, words string, is bool) {
		old, limit := before.limit(policy, name), after.limit(policy, name)
		if limit < 0 {
			return limit, "the brokers' " + name, old >= 0
		}
		return limit, meaningOf(name, strconv.FormatInt(limit, 10)), limit < old || old < 0 && limit < math.MaxInt64
	}

	if ms, words, is := lowered("delete", setting.TopicRetentionMs.Name); is {
		warn("Records older than %s will be deleted%s.", words, v.countOlder(topic, ms))
	}
	if _, words, is := lowered("delete", setting.TopicRetentionBytes.Name); is {
		warn("A partition that holds more than %s will have its oldest records deleted.", words)
	}
	_, lag, sooner := lowered("compact", setting.TopicMinCompactionLagMs.Name)
	_, tombstones, shorter := lowered("compact", setting.TopicDeleteRetentionMs.Name)
	if after.hasPolicy("compact") && !before.hasPolicy("compact") {
		warn("Compaction will delete all but the latest record of each key, and every record that has no key.")
		sooner, shorter = false, false
	}
	if sooner {
		warn("Compaction may delete a key's earlier records once they are %s old.", lag)
	}
	if shorter {
		warn("Tombstones will be deleted after %s, so a reader that is further behind misses them.", tombstones)
	}
	if unclean := setting.TopicUncleanLeaderElectionEnable.Name; after.text(unclean) == "true" && before.text(unclean) != "true" {
		warn("A replica that lacks acknowledged records may become the leader, and those records are then lost.")
	}
	return warnings
}

// countOlder returns a clause on how many records are already past an age, or nothing if that cannot be learned.
func (v *visit) countOlder(topic *metadata.Topic, ageMs int64) string {
	if ageMs < 0 {
		return ""
	}
	// The change must not wait for a leader that hangs.
	ctx, cancel := context.WithTimeout(v.Context, countPatience)
	defer cancel()
	hurried := *v
	hurried.Context = ctx
	logs, err := hurried.topicOffsets(topic, max(time.Now().UnixMilli()-ageMs, 0))
	if err != nil {
		return ""
	}
	var older, all int64
	for _, log := range logs {
		older, all = older+max(log.AtTime-log.Start, 0), all+log.HighWatermark-log.Start
	}
	return fmt.Sprintf(": at present %s of %s", humanize.Comma(older), humanize.Comma(all))
}

func (s shownSettings) text(name string) string {
	if s[name] == nil {
		return ""
	}
	return strings.ToLower(strings.TrimSpace(*s[name]))
}

// hasPolicy takes a policy that is withheld to include any.
func (s shownSettings) hasPolicy(policy string) bool {
	name := setting.TopicCleanupPolicy.Name
	return s[name] == nil || slices.Contains(setting.Items(s.text(name)), policy)
}

// limit returns a limit that applies under one cleanup policy. It is math.MaxInt64 if there is none, and -1 if it is withheld.
func (s shownSettings) limit(policy, name string) int64 {
	limit, err := strconv.ParseInt(s.text(name), 10, 64)
	switch {
	case !s.hasPolicy(policy), limit < 0:
		return math.MaxInt64
	case err != nil:
		return -1
	}
	return limit
}
