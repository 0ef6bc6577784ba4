package admin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Partitions returns what arguments of the form TOPIC[:PARTITION,...] name.
func Partitions(ctx context.Context, client *kadm.Client, arguments []string) (set kadm.TopicsSet, err error) {
	for _, argument := range arguments {
		topic, list, listed := strings.Cut(argument, ":")
		detail, err := Topic(ctx, client, topic)
		if err != nil {
			return nil, err
		}
		if !listed {
			set.Add(topic, detail.Partitions.Numbers()...)
			continue
		}
		for text := range strings.SplitSeq(list, ",") {
			partition, err := strconv.ParseUint(text, 10, 31)
			if err != nil {
				return nil, fmt.Errorf("%q is not TOPIC[:PARTITION,...]", argument)
			}
			if last := len(detail.Partitions) - 1; int(partition) > last {
				return nil, fmt.Errorf("topic %s has no partition %d; its last is %d", topic, partition, last)
			}
			set.Add(topic, int32(partition))
		}
	}
	return set, nil
}

// Topic returns a topic's partitions, without creating it.
func Topic(ctx context.Context, client *kadm.Client, name string) (kadm.TopicDetail, error) {
	details, err := client.ListTopicsWithInternal(ctx, name)
	if err = cmp.Or(err, details.Error()); err != nil {
		return kadm.TopicDetail{}, fmt.Errorf("topic %s: %w", name, err)
	}
	return details[name], nil
}
