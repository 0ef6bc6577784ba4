package client

import (
	"fmt"
	"regexp"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/registryclient"
)

// filter is consume's --key and --value. A record must match all that are given.
type filter map[registryclient.Part]*regexp.Regexp

func newFilter(key, value string) (filter, error) {
	f := filter{}
	for part, text := range map[registryclient.Part]string{registryclient.Key: key, registryclient.Value: value} {
		if text == "" {
			continue
		}
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, fmt.Errorf("--%s is a regular expression: %w", part, err)
		}
		f[part] = pattern
	}
	return f, nil
}

// matches goes by the JSON of a part that was decoded, and otherwise by its bytes.
func (f filter) matches(record *kgo.Record, decoded decodedParts) bool {
	for part, pattern := range f {
		text := *part.Of(record)
		if result := decoded[part]; result.Label != nil {
			text = result.JSON
		}
		if !pattern.Match(text) {
			return false
		}
	}
	return true
}

// wholeName makes a topic pattern match as Kafka's do.
func wholeName(pattern string) string { return "^(?:" + pattern + ")$" }

// topicsMatching returns the topics whose whole names match, other than the cluster's own.
func (s *session) topicsMatching(text string) (names []string, err error) {
	if _, err := regexp.Compile(text); err != nil { // first as it was typed, for the message
		return nil, fmt.Errorf("--pattern is a regular expression, such as 'orders-.*': %w", err)
	}
	pattern, err := regexp.Compile(wholeName(text))
	if err != nil {
		return nil, fmt.Errorf("--pattern: %w", err)
	}
	topics, err := s.admin.ListTopics(s.ctx)
	for _, name := range topics.Names() {
		if pattern.MatchString(name) {
			names = append(names, name)
		}
	}
	return names, err
}
