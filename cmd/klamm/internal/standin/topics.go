package standin

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

type topicsTool struct {
	connection                             connect.Flags
	topic                                  string
	partitions                             int32
	replicas                               int16
	configs                                []string
	ifExists, ifNotExists, excludeInternal bool
	underReplicated, unavailable           bool
}

func newTopicsCommand() *cobra.Command {
	var t topicsTool
	command := &cobra.Command{Short: "Create, list, describe, widen and delete topics", Args: cobra.NoArgs, RunE: t.run}
	flags := command.Flags()
	t.connection.Register(flags)
	flags.Bool("create", false, "create a topic")
	flags.Bool("list", false, "list topics")
	flags.Bool("describe", false, "describe topics and their partitions")
	flags.Bool("alter", false, "raise the number of partitions")
	flags.Bool("delete", false, "delete topics")
	flags.StringVar(&t.topic, "topic", "", "the topic's name; except with --create, a regular expression")
	flags.Int32Var(&t.partitions, "partitions", -1, "the number of partitions")
	flags.Int16Var(&t.replicas, "replication-factor", -1, "the number of replicas")
	flags.StringArrayVar(&t.configs, "config", nil, "a setting of the new topic, as `KEY=VALUE`")
	flags.BoolVar(&t.ifExists, "if-exists", false, "do nothing if no topic matches")
	flags.BoolVar(&t.ifNotExists, "if-not-exists", false, "do nothing if the topic exists")
	flags.BoolVar(&t.excludeInternal, "exclude-internal", false, "leave out the broker's own topics")
	flags.BoolVar(&t.underReplicated, "under-replicated-partitions", false, "show only partitions with a replica out of sync")
	flags.BoolVar(&t.unavailable, "unavailable-partitions", false, "show only partitions with no leader")
	return command
}

func (t *topicsTool) run(command *cobra.Command, _ []string) error {
	chosen, err := action(command, map[string]string{
		"create":   "topic partitions replication-factor config if-not-exists",
		"list":     "topic exclude-internal",
		"describe": "topic if-exists exclude-internal under-replicated-partitions unavailable-partitions",
		"alter":    "topic partitions if-exists",
		"delete":   "topic if-exists",
	})
	switch {
	case err != nil:
		return err
	case t.topic == "" && chosen != "list" && chosen != "describe":
		return fmt.Errorf("--%s needs --topic", chosen)
	case chosen == "alter" && t.partitions < 1:
		return errors.New("--alter needs --partitions")
	}
	return withSession(command, &t.connection, nil, func(s *session) error {
		if chosen == "create" {
			return t.create(s)
		}
		topics, err := t.matching(s)
		switch {
		case err != nil:
			return err
		case chosen == "list":
			fmt.Fprintln(s.out, strings.Join(topics.Names(), "\n"))
			return nil
		case len(topics) == 0 && (t.topic == "" || t.ifExists):
			return nil
		case len(topics) == 0:
			return fmt.Errorf("topic '%s' does not exist", t.topic)
		case chosen == "describe":
			return t.describe(s, topics)
		case chosen == "alter":
			return t.alter(s, topics)
		}
		return deleteTopics(s, topics)
	})
}

func (t *topicsTool) create(s *session) error {
	pairs, err := connect.ParsePairs("--config", t.configs)
	if err != nil {
		return err
	}
	configs := map[string]*string{}
	for key, value := range pairs {
		configs[key] = &value
	}
	created, err := s.admin.CreateTopic(s.ctx, t.partitions, t.replicas, configs, t.topic)
	switch exists := errors.Is(err, kerr.TopicAlreadyExists); {
	case exists && t.ifNotExists:
		return nil
	case exists:
		return fmt.Errorf("topic '%s' already exists", t.topic)
	case err != nil:
		return admin.Explained(err, created.ErrMessage)
	}
	fmt.Fprintf(s.out, "Created topic %s.\n", t.topic)
	return nil
}

func (t *topicsTool) matching(s *session) (kadm.TopicDetails, error) {
	pattern, err := regexp.Compile("^(?:" + strings.NewReplacer(",", "|", " ", "").Replace(t.topic) + ")$")
	if err != nil {
		return nil, fmt.Errorf("--topic: %w", err)
	}
	topics, err := s.admin.ListTopicsWithInternal(s.ctx)
	maps.DeleteFunc(topics, func(name string, topic kadm.TopicDetail) bool {
		return t.topic != "" && !pattern.MatchString(name) || t.excludeInternal && topic.IsInternal
	})
	return topics, err
}

func (t *topicsTool) describe(s *session, topics kadm.TopicDetails) error {
	filtered := t.underReplicated || t.unavailable
	configs, err := s.admin.DescribeTopicConfigs(s.ctx, topics.Names()...)
	if err != nil {
		return err
	}
	for _, topic := range topics.Sorted() {
		partitions, err := describePartitions(s, topic.Topic)
		if err != nil {
			return err
		}
		if !filtered {
			resource, err := configs.On(topic.Topic, nil)
			if err = errors.Join(err, resource.Err); err != nil {
				return fmt.Errorf("the settings of topic %s: %w", topic.Topic, err)
			}
			fmt.Fprintf(s.out, "Topic: %s\tTopicId: %s\tPartitionCount: %d\tReplicationFactor: %d\tConfigs: %s\n",
				topic.Topic, protocol.UUID(topic.ID), len(partitions), topic.Partitions.NumReplicas(), changedConfigs(resource.Configs))
		}
		for _, p := range partitions {
			if filtered && (!t.underReplicated || len(p.ISR) >= len(p.Replicas)) && (!t.unavailable || p.LeaderID >= 0) {
				continue
			}
			leader := strconv.Itoa(int(p.LeaderID))
			if p.LeaderID < 0 {
				leader = "none"
			}
			fmt.Fprintf(s.out, "\tTopic: %s\tPartition: %d\tLeader: %s\tReplicas: %s\tIsr: %s\tElr: %s\tLastKnownElr: %s\n",
				topic.Topic, p.Partition, leader, terminal.IDs(p.Replicas), terminal.IDs(p.ISR), terminal.IDs(p.EligibleLeaderReplicas), terminal.IDs(p.LastKnownELR))
		}
	}
	return nil
}

func describePartitions(s *session, topic string) (partitions []kmsg.DescribeTopicPartitionsResponseTopicPartition, err error) {
	request := kmsg.NewPtrDescribeTopicPartitionsRequest()
	request.Topics = []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: topic}}
	for {
		response, err := request.RequestWith(s.ctx, s.client)
		if err != nil {
			return nil, err
		}
		for _, described := range response.Topics {
			if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
				return nil, fmt.Errorf("topic %s: %w", topic, err)
			}
			partitions = append(partitions, described.Partitions...)
		}
		if response.NextCursor == nil {
			return partitions, nil
		}
		request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: topic, Partition: response.NextCursor.Partition}
	}
}

func changedConfigs(configs []kadm.Config) string {
	var changed []string
	for _, config := range configs {
		if config.Source != kmsg.ConfigSourceDefaultConfig {
			changed = append(changed, config.Key+"="+config.MaybeValue())
		}
	}
	slices.Sort(changed)
	return terminal.Escape(strings.Join(changed, ","))
}

func (t *topicsTool) alter(s *session, topics kadm.TopicDetails) error {
	results, err := s.admin.UpdatePartitions(s.ctx, int(t.partitions), topics.Names()...)
	for _, result := range results.Sorted() {
		err = errors.Join(err, admin.Explained(result.Err, result.ErrMessage))
	}
	return err
}

func deleteTopics(s *session, topics kadm.TopicDetails) error {
	results, err := s.admin.DeleteTopics(s.ctx, topics.Names()...)
	for _, result := range results.Sorted() {
		err = errors.Join(err, admin.Explained(result.Err, result.ErrMessage))
	}
	return err
}
