package consumer

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// subscriptions counts the members that want each topic, regular expression and assignor.
type subscriptions struct {
	topics, regexes, assignors modern.Counts
}

func newSubscriptions(topics modern.Counts) subscriptions {
	return subscriptions{topics, modern.Counts{}, modern.Counts{}}
}

func (c subscriptions) clone() subscriptions {
	return subscriptions{maps.Clone(c.topics), maps.Clone(c.regexes), maps.Clone(c.assignors)}
}

func (c subscriptions) count(p *MemberMetadata, delta int) {
	c.topics.Add(delta, p.Topics...)
	if p.Regex != "" {
		c.regexes.Add(delta, p.Regex)
	}
	if p.Assignor != nil {
		c.assignors.Add(delta, *p.Assignor)
	}
}

// assignor returns the name of the enabled assignor that most members want. A
// tie goes to the one listed first, which is also the default.
func (c subscriptions) assignor(settings view.Settings) string {
	return slices.MaxFunc(enabledAssignors(settings), func(a, b string) int { return c.assignors[a] - c.assignors[b] })
}

// enabledAssignors reads a list that may give Kafka's class names.
func enabledAssignors(settings view.Settings) (names []string) {
	for _, name := range setting.GroupConsumerAssignors.Get(settings) {
		name = strings.ToLower(strings.TrimSuffix(name[strings.LastIndex(name, ".")+1:], "Assignor"))
		if assign.Named(name) != nil {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return []string{"uniform"}
	}
	return names
}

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

// isStale reports whether the subscribed topics must be looked at again.
func (g *Group) isStale(metadata view.Metadata) bool {
	return !g.IsChecked(metadata) ||
		len(g.subscriptions.regexes) > 0 && time.Since(g.matchedAt) >= setting.GroupConsumerRegexRefreshIntervalMs.Get(g.Broker.Settings())
}

// subscribedTopics returns the topics that a member wants and that exist.
func (g *Group) subscribedTopics(m *member, metadata view.Metadata) []view.Topic {
	names := m.Topics
	if matches := g.matches[m.Regex]; len(matches) > 0 {
		names = modern.SortedNames(slices.Concat(names, matches))
	}
	return modern.ExistingTopics(metadata, names)
}
