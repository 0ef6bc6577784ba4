package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("GET /api/v1/topics", (*visit).listTopics)
	enter("GET /api/v1/topics/{topic}", (*visit).describeTopic)
}

type topicList struct {
	Topics []topicView `json:"topics"`
	Gaps   []string    `json:"gaps,omitempty"`
}

type topicView struct {
	Name            string `json:"name"`
	ID              string `json:"id"`
	Internal        bool   `json:"internal"`
	PartitionCount  int    `json:"partitionCount"`
	Replicas        int    `json:"replicas"`
	UnderReplicated int    `json:"underReplicated"`
	Offline         int    `json:"offline"`
	// Mirror names the mirror that alone may write to the topic.
	Mirror string `json:"mirror,omitempty"`
	// Unanswered counts the partitions whose leader has not said how they stand. While any is that or offline, the sums below are nil.
	Unanswered int `json:"unanswered,omitempty"`
	// Records counts offsets, so markers and gaps left by compaction too.
	Records     *int64   `json:"records"`
	ProduceRate *float64 `json:"produceRate"`
	// SizeBytes is also nil unless the asker may describe the cluster, as DescribeLogDirs demands.
	SizeBytes *int64 `json:"sizeBytes"`

	Partitions []partitionView `json:"partitions,omitempty"`
	Settings   []settingView   `json:"settings,omitempty"`
	Gaps       []string        `json:"gaps,omitempty"`
}

// partitionView has nil for what its leader did not say, or the asker may not know.
type partitionView struct {
	Partition int32   `json:"partition"`
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	ISR       []int32 `json:"isr"`
	Start     *int64  `json:"start"`
	End       *int64  `json:"end"`
	Segments  *int    `json:"segments"`
	SizeBytes *int64  `json:"sizeBytes"`
}

type settingView struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
	// Own says that the topic sets it, and does not inherit it.
	Own bool `json:"own"`
}

type surveyedLogs map[protocol.TopicPartition]*observe.Partition

func logsOf(survey *observe.Survey) surveyedLogs {
	logs := make(surveyedLogs, len(survey.Partitions))
	for i := range survey.Partitions {
		logs[survey.Partitions[i].TopicPartition] = &survey.Partitions[i]
	}
	return logs
}

func (v *visit) listTopics() (any, error) {
	survey := v.node.Observer.SurveyLogs(v, "")
	logs, withSizes, topics := logsOf(survey), v.seesCluster(), []topicView{}
	for topic := range v.image.Topics() {
		if v.seesTopic(topic.Name) {
			view := viewTopic(topic, logs, withSizes)
			view.Partitions, view.Mirror = nil, v.mirrorOf(topic)
			topics = append(topics, view)
		}
	}
	return topicList{topics, survey.Gaps}, nil
}

func viewTopic(topic *metadata.Topic, logs surveyedLogs, withSizes bool) topicView {
	view := topicView{Name: topic.Name, ID: topic.ID.String(), Internal: protocol.IsInternalTopic(topic.Name), PartitionCount: len(topic.Partitions)}
	var records, sizeBytes int64
	var rate float64
	for i, state := range topic.Partitions {
		p := partitionView{Partition: int32(i), Leader: state.Leader, Replicas: state.Replicas, ISR: append([]int32{}, state.ISR...)}
		view.Replicas = max(view.Replicas, len(state.Replicas))
		if state.Leader != metadata.NoLeader && len(state.ISR) < len(state.Replicas)-len(state.Adding) {
			view.UnderReplicated++
		}
		switch log := logs[protocol.TopicPartition{Topic: topic.Name, Partition: p.Partition}]; {
		case state.Leader == metadata.NoLeader:
			view.Offline++
		case log == nil:
			view.Unanswered++
		default:
			p.Start, p.End = &log.LogStartOffset, new(log.HighWatermark.Now())
			records, sizeBytes, rate = records+*p.End-*p.Start, sizeBytes+log.SizeBytes, rate+log.HighWatermark.Rate(observe.Window)
			if withSizes {
				p.Segments, p.SizeBytes = &log.Segments, &log.SizeBytes
			}
		}
		view.Partitions = append(view.Partitions, p)
	}
	if view.Offline+view.Unanswered == 0 {
		view.Records, view.ProduceRate = &records, new(math.Round(10*rate)/10)
		if withSizes {
			view.SizeBytes = &sizeBytes
		}
	}
	return view
}

func (v *visit) describeTopic() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err != nil {
		return nil, err
	}
	survey := v.node.Observer.SurveyLogs(v, topic.Name)
	view := viewTopic(topic, logsOf(survey), v.seesCluster())
	view.Gaps, view.Mirror = survey.Gaps, v.mirrorOf(topic)
	// The page asks every few seconds, and a refusal each time would fill the record of denials.
	if !v.may(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeTopic, topic.Name) {
		return view, nil
	}
	view.Settings, err = v.topicSettings(topic.Name)
	return view, err
}

func (v *visit) topicSettings(name string) (settings []settingView, err error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}}
	response, err := ask[*kmsg.DescribeConfigsResponse](v, v.node.NodeID, 4, request)
	if err != nil {
		return nil, err
	}
	described := response.Resources[0]
	for _, c := range described.Configs {
		settings = append(settings, settingView{c.Name, c.Value, c.Source == kmsg.ConfigSourceDynamicTopicConfig})
	}
	slices.SortFunc(settings, func(a, b settingView) int { return cmp.Compare(a.Name, b.Name) })
	return settings, kafkaError(described.ErrorCode, described.ErrorMessage)
}
