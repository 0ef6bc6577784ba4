package client

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/internal/admin"
)

func newCreateTopicsCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{Use: "create TOPIC...", Short: "Create topics", Args: needs(1, -1), ValidArgsFunction: cobra.NoFileCompletions}
	flags := command.Flags()
	partitions := flags.Int32P("partitions", "p", -1, "the number of partitions; -1 leaves it to the cluster")
	replicas := flags.Int16P("replicas", "r", -1, "the number of replicas; -1 leaves it to the cluster")
	pairs := flags.StringArrayP("config", "c", nil, "a setting, as `KEY=VALUE`; may be repeated")
	mayExist := flags.Bool("if-not-exists", false, "leave a topic that exists as it is")
	command.RunE = c.run(func(s *session, topics []string) error {
		settings, err := connect.ParsePairs("--config", *pairs)
		if err != nil {
			return err
		}
		configs := map[string]*string{}
		for key, value := range settings {
			configs[key] = &value
		}
		return s.change("topic", topics, func(topic string) (string, error) {
			created, err := s.admin.CreateTopic(s.ctx, *partitions, *replicas, configs, topic)
			if *mayExist && errors.Is(err, kerr.TopicAlreadyExists) {
				return "exists", nil
			}
			return "created", admin.Explained(err, created.ErrMessage)
		})
	})
	return command
}

func newAlterTopicsCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{Use: "alter TOPIC...", Short: "Change settings, or add partitions", Args: needs(1, -1), ValidArgsFunction: c.completeTopics()}
	flags := command.Flags()
	partitions := flags.Int32P("partitions", "p", 0, "raise the number of partitions to this, which moves keys")
	pairs := flags.StringArrayP("config", "c", nil, "a setting, as `KEY=VALUE`; may be repeated")
	unset := flags.StringArray("unset", nil, "return the setting `KEY` to its default; may be repeated")
	command.MarkFlagsOneRequired("partitions", "config", "unset")
	command.RunE = c.run(func(s *session, topics []string) error {
		settings, err := connect.ParsePairs("--config", *pairs)
		if err != nil {
			return err
		}
		var changes []kadm.AlterConfig
		for key, value := range settings {
			changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: key, Value: &value})
		}
		for _, key := range *unset {
			changes = append(changes, kadm.AlterConfig{Op: kadm.DeleteConfig, Name: key})
		}
		return s.change("topic", topics, func(topic string) (_ string, err error) {
			// Settings go first: if they are refused, nothing has been done that cannot be undone.
			if len(changes) > 0 {
				var results kadm.AlterConfigsResponses
				results, err = s.admin.AlterTopicConfigs(s.ctx, changes, topic)
				for _, result := range results {
					err = errors.Join(err, admin.Explained(result.Err, result.ErrMessage))
				}
			}
			if err == nil && flags.Changed("partitions") {
				results, failure := s.admin.UpdatePartitions(s.ctx, int(*partitions), topic)
				err = errors.Join(failure, admin.Explained(results[topic].Err, results[topic].ErrMessage))
			}
			return "altered", err
		})
	})
	return command
}

func deleteTopics(s *session, topics []string) error {
	return s.change("topic", topics, func(topic string) (string, error) {
		deleted, err := s.admin.DeleteTopic(s.ctx, topic)
		return "deleted", admin.Explained(err, deleted.ErrMessage)
	})
}

// purgeTopics checks every name first, so that a mistake in one deletes nothing.
func purgeTopics(s *session, args []string) error {
	partitions, err := admin.Partitions(s.ctx, s.admin, args)
	if err != nil {
		return err
	}
	return s.change("topic", slices.Sorted(maps.Keys(partitions)), func(topic string) (string, error) {
		var ends kadm.Offsets
		for partition := range partitions[topic] {
			ends.AddOffset(topic, partition, -1, -1) // the high watermark
		}
		deleted, err := s.admin.DeleteRecords(s.ctx, ends)
		if err = cmp.Or(err, deleted.Error()); errors.Is(err, kerr.PolicyViolation) {
			return "", errors.New("its cleanup.policy does not include delete\nadd that with klamm topics alter -c cleanup.policy=compact,delete, or delete the topic and create it again")
		}
		return "purged", err
	})
}
