package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

func init() {
	enter("GET /api/v1/topics/{topic}/settings", (*visit).listSettings)
	enter("POST /api/v1/topics/{topic}/settings", (*visit).changeSettings)
}

type explainedSetting struct {
	settingView
	// Meaning is a time or a size in words.
	Meaning string `json:"meaning,omitempty"`
	Doc     string `json:"doc,omitempty"`
	// Followed says that a mirror takes it from its source, so that it cannot be changed here.
	Followed bool `json:"followed,omitempty"`
}

type settingList struct {
	Settings []explainedSetting `json:"settings"`
}

type settingsChange struct {
	// A nil value unsets a setting, so that the topic inherits it again.
	Settings map[string]*string `json:"settings"`
	DryRun   bool               `json:"dryRun"`
}

type changedSettings struct {
	Settings []explainedSetting `json:"settings"`
	// Warnings say which records the change gives up.
	Warnings []string `json:"warnings"`
}

func explainSetting(view settingView) explainedSetting {
	explained, rows := explainedSetting{settingView: view}, setting.TopicRows()
	if view.Value != nil {
		explained.Meaning = meaningOf(view.Name, *view.Value)
	}
	if i := slices.IndexFunc(rows, func(row *setting.Row) bool { return row.Name == view.Name }); i >= 0 {
		explained.Doc = rows[i].Doc
	}
	return explained
}

func (v *visit) listSettings() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err == nil {
		err = v.need(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeTopic, topic.Name)
	}
	if err != nil {
		return nil, err
	}
	views, err := v.topicSettings(topic.Name)
	var list settingList
	for _, view := range views {
		explained := explainSetting(view)
		explained.Followed = topic.ReadOnly() && slices.Contains(controller.MirroredSettings, view.Name)
		list.Settings = append(list.Settings, explained)
	}
	return list, err
}

func (v *visit) changeSettings() (any, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err == nil {
		err = v.need(kmsg.ACLOperationAlterConfigs, kmsg.ACLResourceTypeTopic, topic.Name)
	}
	if err != nil {
		return nil, err
	}
	var body settingsChange
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	edits, err := body.edits()
	if err == nil {
		err = v.alterTopic(topic.Name, edits, true)
	}
	if err != nil {
		return nil, err
	}

	own := map[string]string{}
	maps.Copy(own, v.image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name))
	before := v.settingsWith(topic, own)
	for _, edit := range edits {
		if delete(own, edit.Name); edit.Value != nil {
			own[edit.Name] = *edit.Value
		}
	}
	after := v.settingsWith(topic, own)
	answer := changedSettings{Warnings: v.lossWarnings(topic, before, after)}
	for _, edit := range edits {
		answer.Settings = append(answer.Settings, explainSetting(settingView{edit.Name, after[edit.Name], edit.Value != nil}))
	}
	if body.DryRun {
		return answer, nil
	}
	return answer, v.alterTopic(topic.Name, edits, false)
}

func (c settingsChange) edits() (edits []kmsg.IncrementalAlterConfigsRequestResourceConfig, err error) {
	if len(c.Settings) == 0 {
		return nil, errorf(http.StatusBadRequest, "settings must name at least one setting")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		// Kafka's protocol lets a misspelt name be unset without a word.
		if explainSetting(settingView{Name: name}).Doc == "" {
			return nil, errorf(http.StatusBadRequest, "%.200q is not a setting of topics", name)
		}
		edit := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpDelete}
		if given := c.Settings[name]; given != nil {
			value, err := plainValue(name, *given)
			if err != nil {
				return nil, err
			}
			edit.Op, edit.Value = kmsg.IncrementalAlterConfigOpSet, &value
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func (v *visit) alterTopic(name string, edits []kmsg.IncrementalAlterConfigsRequestResourceConfig, validateOnly bool) error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, Configs: edits}}
	request.ValidateOnly = validateOnly
	response, err := ask[*kmsg.IncrementalAlterConfigsResponse](v, v.node.NodeID, 1, request)
	if err != nil {
		return err
	}
	return kafkaError(response.Resources[0].ErrorCode, response.Resources[0].ErrorMessage)
}

// shownSettings are a topic's settings as DescribeConfigs gives them: nil where a config provider supplies the value.
type shownSettings map[string]*string

// settingsWith returns what would be in force if a topic set own.
func (v *visit) settingsWith(topic *metadata.Topic, own map[string]string) shownSettings {
	shown := shownSettings{}
	for _, entry := range v.node.Settings().Topic(own).Describe() {
		shown[entry.Name] = entry.Value
		if entry.Name == setting.TopicMinInSyncReplicas.Name && entry.Source == kmsg.ConfigSourceDefaultConfig {
			shown[entry.Name] = new(strconv.Itoa(topic.Partitions[0].DefaultMinISR()))
		}
	}
	return shown
}
