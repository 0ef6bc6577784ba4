package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

type topicDetail struct {
	Topic      string            `json:"topic"`
	Partitions []partitionDetail `json:"partitions"`
	Settings   map[string]string `json:"settings"`
}

type partitionDetail struct {
	Partition int32   `json:"partition"`
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	ISR       []int32 `json:"isr"`
	Start     *int64  `json:"start"`
	End       *int64  `json:"end"`
}

func newDescribeTopicsCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{Use: "describe TOPIC", Short: "Show a topic's partitions and settings", ValidArgsFunction: c.completeTopics()}
	all := command.Flags().Bool("all", false, "show the settings that have their default too; with no TOPIC, describe every topic")
	command.Args = func(command *cobra.Command, args []string) error {
		if *all {
			return needs(0, 1)(command, args)
		}
		return needs(1, 1)(command, args)
	}
	command.RunE = c.run(func(s *session, args []string) error {
		if len(args) == 0 {
			return describeAllTopics(s)
		}
		topic, err := admin.Topic(s.ctx, s.admin, args[0])
		if err != nil {
			return err
		}
		configs, err := s.admin.DescribeTopicConfigs(s.ctx, topic.Topic)
		logs := s.logs(topic)
		detail, tables, failure := describeTopic(topic, logs, configs, *all)
		return cmp.Or(errors.Join(logs.Err(), settingsError(cmp.Or(err, failure))), s.show(detail, tables...))
	})
	return command
}

func describeAllTopics(s *session) error {
	topics, err := s.admin.ListTopics(s.ctx)
	if err != nil {
		return err
	}
	configs, configsErr := s.admin.DescribeTopicConfigs(s.ctx, topics.Names()...)
	byTopic := map[string]kadm.ResourceConfigs{}
	for i, config := range configs {
		byTopic[config.Name] = configs[i : i+1]
	}
	logs, details := s.logs(topics.Sorted()...), []topicDetail{}
	var tables []*terminal.Table
	for _, topic := range topics.Sorted() {
		detail, own, err := describeTopic(topic, logs, byTopic[topic.Topic], false)
		heading := terminal.NewTable("TOPIC")
		heading.Add(topic.Topic)
		details, tables, configsErr = append(details, detail), append(append(tables, heading), own...), cmp.Or(configsErr, err)
	}
	return cmp.Or(errors.Join(logs.Err(), settingsError(configsErr)), s.show(details, tables...))
}

func settingsError(err error) error {
	if err != nil {
		return fmt.Errorf("the settings cannot be shown: %w", err)
	}
	return nil
}

// describeTopic returns an error only for the settings, and the rest with it.
func describeTopic(topic kadm.TopicDetail, logs admin.Logs, configs kadm.ResourceConfigs, defaultsToo bool) (topicDetail, []*terminal.Table, error) {
	resource, err := configs.On(topic.Topic, nil)
	var partitions []partitionDetail
	tables := []*terminal.Table{terminal.NewTable(">PARTITION", ">LEADER", "REPLICAS", "ISR", ">START", ">END")}
	for _, p := range topic.Partitions.Sorted() {
		start, end := bounds(logs, p)
		partitions = append(partitions, partitionDetail{p.Partition, p.Leader, p.Replicas, p.ISR, start, end})
		var leader any = p.Leader
		if p.Leader < 0 {
			leader = "none"
		}
		tables[0].Add(p.Partition, leader, terminal.IDs(p.Replicas), terminal.IDs(p.ISR), terminal.Figure(start), terminal.Figure(end))
	}

	settings := map[string]string{}
	for _, config := range resource.Configs {
		if defaultsToo || config.Source != kmsg.ConfigSourceDefaultConfig {
			settings[config.Key] = config.MaybeValue()
		}
	}
	if len(settings) > 0 {
		tables = append(tables, terminal.NewTable("SETTING", "VALUE"))
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		tables[1].Add(key, settings[key])
	}
	return topicDetail{topic.Topic, partitions, settings}, tables, cmp.Or(err, resource.Err)
}
