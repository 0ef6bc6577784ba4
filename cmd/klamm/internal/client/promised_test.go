package client

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

// The doctor and the faults are not here: they print the HTTP API's answers.
func TestPromisedJSONFieldsExist(t *testing.T) {
	var lines []string
	for subject, sample := range map[string]any{
		"topics list prints":     []topicSummary{},
		"topics describe prints": topicDetail{},
		"topics create prints":   []outcome{},
		"topics alter prints":    []outcome{},
		"topics delete prints":   []outcome{},
		"groups list prints":     []groupSummary{},
		"groups lag prints":      []partitionLag{},
		"groups members prints":  []memberDetail{},
		"groups reset prints":    resetOutcome{},
		"groups delete prints":   []outcome{},
		"consume prints":         jsonRecord{},
		"produce reads":          jsonRecord{},
	} {
		lines = append(lines, promised.JSONLines("klamm "+subject, sample)...)
	}
	promised.Hold(t, "commands-json", lines)
}
