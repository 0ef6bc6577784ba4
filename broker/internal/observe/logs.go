package observe

import (
	"context"
	"slices"
)

// logsQuestion asks only about the partitions that a broker leads: those of one topic or, with no name, of all.
// A broker that does not know it answers with its whole survey, which holds them too.
type logsQuestion struct{ Topic string }

// SurveyLogs is the part of [Observer.Survey] that has the partitions' offsets and sizes, and costs far less.
// For one topic it asks only that topic's leaders. For all, named by "", the histories give only the rate over the [Window].
func (o *Observer) SurveyLogs(ctx context.Context, topic string) *Survey {
	image, asked, questions := o.Image(), question{Logs: &logsQuestion{topic}}, map[int32]question{}
	for _, broker := range image.Brokers() {
		if topic == "" && !broker.Fenced {
			questions[broker.ID] = asked
		}
	}
	if named := image.Topic(topic); named != nil {
		for _, partition := range named.Partitions {
			if partition.Leader >= 0 {
				questions[partition.Leader] = asked
			}
		}
	}
	survey := o.askAll(ctx, questions).Survey
	slices.Sort(survey.Gaps)
	return &survey
}

func (o *Observer) surveyLogs(topic string) (survey Survey) {
	for _, hosted := range o.options.Replicas.Partitions() {
		name := hosted.ID().TopicPartition
		if topic != "" && name.Topic != topic {
			continue
		}
		log, err := hosted.Log()
		if err != nil || !hosted.Status().Leading {
			continue
		}
		offsets := log.Offsets()
		p := Partition{TopicPartition: name, Leader: o.options.NodeID, LogStartOffset: offsets.Start, LastStable: offsets.LastStable}
		p.SizeBytes, p.Segments = log.Usage()
		if p.HighWatermark, p.LogStart = o.courseOf(hosted, offsets); topic == "" {
			past := Point{min(Window, p.HighWatermark.Span()), p.HighWatermark.At(Window)}
			p.HighWatermark, p.LogStart = Series{past, {Value: offsets.HighWatermark}}, Series{{Value: offsets.Start}}
		}
		survey.Partitions = append(survey.Partitions, p)
	}
	return survey
}
