package consumer

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// compileRegex returns an expression in RE2's syntax, as Kafka's are, that
// finds the longest match, so that [matchTopics] can demand the whole name.
func compileRegex(expression string) (*regexp.Regexp, error) {
	regex, err := regexp.Compile(expression)
	if err != nil {
		return nil, protocol.Errorf(kerr.InvalidRegularExpression, "%w", err)
	}
	regex.Longest()
	return regex, nil
}

// matchTopics returns, in order, the topics that an expression matches and a
// client may know of.
func matchTopics(expression string, metadata view.Metadata, client view.Client) (names []string) {
	regex, err := compileRegex(expression)
	if err != nil {
		return nil // accepted by Kafka, whose log this was
	}
	for topic := range metadata.Topics() {
		if regex.FindString(topic.Name) == topic.Name && client.MayDescribe(topic.Name) {
			names = append(names, topic.Name)
		}
	}
	slices.Sort(names)
	return names
}

// resolveRegexes matches the regular expressions that are new, or all of them if the
// topics have changed, and begins a new epoch if any stands for other topics than before.
// Like Kafka, it asks with the rights of whichever member happens to call.
//
// It is the last step of a heartbeat. So a member gets the topics that it names
// first and those of its expression at a later heartbeat, as it does from Kafka.
func (g *Group) resolveRegexes(client view.Client, event rebalance.Event) error {
	if len(g.subscriptions.regexes) == 0 {
		return nil
	}
	metadata := g.Broker.Metadata()
	stale := g.matchedVersion != metadata.Version() ||
		time.Since(g.matchedAt) >= setting.GroupConsumerRegexRefreshIntervalMs.Get(g.Broker.Settings())
	if !stale && len(g.matches) == len(g.subscriptions.regexes) {
		return nil
	}

	matches, changed := maps.Clone(g.matches), false
	for regex := range g.subscriptions.regexes {
		before, known := matches[regex]
		if known && !stale {
			continue
		}
		matches[regex] = matchTopics(regex, metadata, client)
		differs := !slices.Equal(before, matches[regex])
		if differs || !known {
			g.Add(record.ConsumerGroupRegularExpression, encodeMatches(matches[regex], metadata.Version()), regex)
		}
		changed = changed || differs
	}
	if hash := g.pruneAndHash(g.subscriptions.clone(), matches, metadata); changed || hash != g.MetadataHash() {
		g.AddNextEpoch(hash)
	}
	if err := g.Flush(event); err != nil {
		return err
	}
	if stale {
		g.matchedVersion, g.matchedAt = metadata.Version(), time.Now()
	}
	return nil
}

// isResolved reports whether the group knows which topics an expression stands for.
func (g *Group) isResolved(regex string) bool {
	_, known := g.matches[regex]
	return known || regex == ""
}
