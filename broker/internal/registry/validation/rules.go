// Package validation checks produced records against the schemas of their topic's subjects.
//
// It does no I/O and never waits. It judges by the state of the registry that it is
// given, and says so when only a later state could settle the matter.
package validation

import (
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// Rules is what a topic's settings demand of its records. It compares with ==.
type Rules struct {
	key, value strategy
	// full demands that the bytes decode too.
	full bool
}

// strategy is how a subject is named. An empty one demands no schema.
type strategy string

const (
	topicName       strategy = "TopicNameStrategy"
	topicRecordName strategy = "TopicRecordNameStrategy"
)

// ReadRules returns the rules of a topic's settings.
func ReadRules(topic setting.Values[setting.Topic]) Rules {
	depth := setting.TopicKlammSchemaValidation.Get(topic)
	rules := Rules{full: depth == "full"}
	if setting.TopicKeySchemaValidation.Get(topic) {
		rules.key = strategyOf(setting.TopicKeySubjectNameStrategy.Get(topic))
	}
	if setting.TopicValueSchemaValidation.Get(topic) || depth != "" && rules.key == "" {
		rules.value = strategyOf(setting.TopicValueSubjectNameStrategy.Get(topic))
	}
	return rules
}

func strategyOf(class string) strategy {
	return strategy(class[strings.LastIndexByte(class, '.')+1:])
}

// On reports whether the rules demand anything.
func (r *Rules) On() bool { return r.key != "" || r.value != "" }
