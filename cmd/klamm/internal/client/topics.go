package client

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

func newTopicsCommand() *cobra.Command {
	command := &cobra.Command{Use: "topics", Aliases: []string{"topic"}, Short: "List, describe, create, alter, purge and delete topics", Args: needs(0, 0)}
	c := newCluster(command, "print JSON")
	var internal bool
	list := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List topics, which is the default", Args: needs(0, 0)}
	for _, lister := range []*cobra.Command{command, list} {
		lister.Flags().BoolVar(&internal, "internal", false, "list the cluster's own topics too")
		lister.RunE = c.run(func(s *session, _ []string) error { return listTopics(s, internal) })
	}
	command.AddCommand(list, newCreateTopicsCommand(c), newAlterTopicsCommand(c), newDescribeTopicsCommand(c), &cobra.Command{
		Use: "purge TOPIC[:PARTITION,...]...", Short: "Delete the records of topics, and keep the topics",
		Args: needs(1, -1), ValidArgsFunction: c.completeTopics(), RunE: c.run(purgeTopics),
	}, &cobra.Command{
		Use: "delete TOPIC...", Short: "Delete topics with all their records",
		Args: needs(1, -1), ValidArgsFunction: c.completeTopics(), RunE: c.run(deleteTopics),
	})
	return command
}

type topicSummary struct {
	Topic           string `json:"topic"`
	Partitions      int    `json:"partitions"`
	Replicas        int    `json:"replicas"`
	UnderReplicated int    `json:"underReplicated"`
	Records         *int64 `json:"records"`
}

// logs describes all the partitions of some topics. One that is offline is no reason not to show the rest.
func (s *session) logs(topics ...kadm.TopicDetail) admin.Logs {
	var partitions kadm.TopicsSet
	for _, topic := range topics {
		partitions.Add(topic.Topic, topic.Partitions.Numbers()...)
	}
	return admin.DescribeLogs(s.ctx, s.client, partitions)
}

func bounds(logs admin.Logs, p kadm.PartitionDetail) (start, end *int64) {
	if log := logs.Of(p.Topic, p.Partition); log.Err == nil {
		return &log.Start, &log.HighWatermark
	}
	return nil, nil
}

func listTopics(s *session, internal bool) error {
	topics, err := s.admin.ListTopicsWithInternal(s.ctx)
	if err != nil {
		return err
	}
	if !internal {
		topics.FilterInternal()
	}
	logs := s.logs(topics.Sorted()...)
	summaries, table := []topicSummary{}, terminal.NewTable("TOPIC", ">PARTITIONS", ">REPLICAS", ">UNDER-REPLICATED", ">RECORDS")
	for _, topic := range topics.Sorted() {
		t := topicSummary{Topic: topic.Topic, Partitions: len(topic.Partitions), Replicas: topic.Partitions.NumReplicas(), Records: new(int64)}
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				t.UnderReplicated++
			}
			if start, end := bounds(logs, p); start != nil && t.Records != nil {
				*t.Records += *end - *start
			} else {
				t.Records = nil
			}
		}
		summaries = append(summaries, t)
		table.Add(t.Topic, t.Partitions, t.Replicas, t.UnderReplicated, terminal.Figure(t.Records))
	}
	return cmp.Or(logs.Err(), s.show(summaries, table))
}

func (s *session) topicConfigs(topic string) ([]kadm.Config, error) {
	resources, err := s.admin.DescribeTopicConfigs(s.ctx, topic)
	if err != nil {
		return nil, err
	}
	resource, err := resources.On(topic, nil)
	return resource.Configs, errors.Join(err, resource.Err)
}
