package consumer

import (
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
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

// subscribedTopics returns the topics that a member wants and that exist.
func (g *Group) subscribedTopics(m *member, metadata view.Metadata) []view.Topic {
	names := m.Topics
	if matches := g.matches[m.Regex]; len(matches) > 0 {
		names = modern.SortedNames(slices.Concat(names, matches))
	}
	return modern.ExistingTopics(metadata, names)
}
