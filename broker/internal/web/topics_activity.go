package web

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/doctor"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("GET /api/v1/topics/{topic}/groups", (*visit).topicGroups)
	enter("GET /api/v1/topics/{topic}/rates", (*visit).topicRates)
}

// commitRatePeriod is a multiple of the five seconds at which clients commit, so that steady reading draws a level line.
const commitRatePeriod = 15 * time.Second

type topicGroupList struct {
	Groups []doctor.Group `json:"groups"`
	Gaps   []string       `json:"gaps,omitempty"`
}

type rateHistory struct {
	Rates []ratePoint `json:"rates"`
	Gaps  []string    `json:"gaps,omitempty"`
}

// ratePoint has records a second, or nil where some broker's part of them is not known.
type ratePoint struct {
	AgeSeconds  float64  `json:"ageSeconds"`
	ProduceRate *float64 `json:"produceRate"`
	ConsumeRate *float64 `json:"consumeRate"`
}

// surveyTopic cuts a survey down to one topic, and to the groups that the visitor may see reading it.
func (v *visit) surveyTopic(topic string) *observe.Survey {
	whole := v.node.Observer.Survey(v)
	survey := *whole
	survey.Partitions = slices.DeleteFunc(slices.Clone(whole.Partitions), func(p observe.Partition) bool { return p.Topic != topic })
	survey.Groups = nil
	for _, group := range whole.Groups {
		group.Commits = slices.DeleteFunc(slices.Clone(group.Commits), func(c observe.Commit) bool { return c.Topic != topic })
		group.Members = slices.Clone(group.Members)
		reads := len(group.Commits) > 0
		for i := range group.Members {
			assigned := slices.DeleteFunc(slices.Clone(group.Members[i].Assigned), func(p protocol.TopicPartition) bool { return p.Topic != topic })
			group.Members[i].Assigned, reads = assigned, reads || len(assigned) > 0
		}
		if reads && v.may(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, group.ID) {
			survey.Groups = append(survey.Groups, group)
		}
	}
	return &survey
}

// topicGroups is the doctor's summary of each group, as if it read no other topic.
func (v *visit) topicGroups() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	report, err := v.examine(v.surveyTopic(topic.Name), "")
	for i := range report.Groups {
		report.Groups[i].Partitions = []doctor.Partition{}
	}
	return topicGroupList{report.Groups, report.Gaps}, err
}

func (v *visit) topicRates() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	survey := v.surveyTopic(topic.Name)
	var produced, consumed []observe.Series
	var span time.Duration
	// A leader that began to watch a partition with records in it knows nothing of the time before.
	known := time.Duration(math.MaxInt64)
	for _, p := range logsOf(survey) {
		produced, span = append(produced, p.HighWatermark), max(span, p.HighWatermark.Span())
		if p.HighWatermark[0].Value > 0 {
			known = min(known, p.HighWatermark.Span())
		}
	}
	for _, group := range survey.Groups {
		for _, commit := range group.Commits {
			consumed = append(consumed, commit.Offset)
		}
	}

	history := rateHistory{Rates: []ratePoint{}, Gaps: survey.Gaps}
	span = min(span, known, maxChartSpan)
	step := max(span/chartPoints, time.Second).Round(time.Second)
	for age := span.Truncate(step) - step; age >= 0; age -= step {
		point := ratePoint{AgeSeconds: age.Seconds()}
		if len(produced) >= len(topic.Partitions) {
			point.ProduceRate = new(rateAt(produced, age, min(max(step, 3*time.Second), span-age)))
		}
		if len(survey.Gaps) == 0 {
			point.ConsumeRate = new(rateAt(consumed, age, min(max(step, commitRatePeriod), span-age)))
		}
		history.Rates = append(history.Rates, point)
	}
	return history, nil
}

// rateAt returns by how much some offsets rose each second, in a period that ended at an age. One that was set back counts for nothing.
func rateAt(offsets []observe.Series, age, period time.Duration) float64 {
	var rise int64
	for _, series := range offsets {
		rise += max(series.At(age)-series.At(age+period), 0)
	}
	return math.Round(10*float64(rise)/period.Seconds()) / 10
}
