package reassign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/balance"
)

// A throttle is a rate on each broker, and a list of replicas on each topic. Both
// are marked in their values, so that a later run can tell them from an operator's:
//
//   - A rate ends in the digits of rateMark. Any other rate is left in force.
//   - Entries in a list stand between two for a partition that cannot exist. Those outside are kept.
const (
	leaderRate       = "leader.replication.throttled.rate"
	followerRate     = "follower.replication.throttled.rate"
	leaderReplicas   = "leader.replication.throttled.replicas"
	followerReplicas = "follower.replication.throttled.replicas"

	rateMark, rateStep = 4537, 10_000
	firstMark          = "2147483647:0"
	lastMark           = "2147483647:1"

	topicsPerRequest = 500
)

// MinRate is the lowest throttle, in bytes a second.
const MinRate = rateStep

// throttle is the throttle of one run.
type throttle struct {
	Admin
	// ours has the rates that this run has set, since older releases of Kafka do not show a rate's value.
	ours map[brokerKey]bool
	// listed has the topics and keys in which this run has listed replicas, which a broker may not show yet.
	listed map[[2]string]bool
}

type brokerKey struct {
	broker int32
	key    string
}

// setRates gives a rate to each running broker that has none of an operator's, or takes it away if it is 0.
func (t *throttle) setRates(ctx context.Context, bytesPerSecond int64) error {
	brokers, err := t.brokers(ctx)
	for _, broker := range brokers {
		if !broker.Down {
			err = errors.Join(err, t.setRate(ctx, broker.ID, bytesPerSecond))
		}
	}
	return err
}

func (t *throttle) setRate(ctx context.Context, broker int32, bytesPerSecond int64) error {
	var wanted *string
	if bytesPerSecond > 0 {
		wanted = new(strconv.FormatInt(bytesPerSecond-bytesPerSecond%rateStep+rateMark, 10))
	}
	return t.editConfigs(ctx, kmsg.ConfigResourceTypeBroker, []string{strconv.Itoa(int(broker))}, []string{leaderRate, followerRate},
		func(_, key string, current *kmsg.DescribeConfigsResponseResourceConfig) (*string, bool) {
			name := brokerKey{broker, key}
			switch {
			case current == nil:
				// The broker may not show yet what this run has just set.
				change := wanted != nil || t.ours[name]
				t.ours[name] = wanted != nil
				return wanted, change
			case current.Value == nil && t.ours[name], current.Source == kmsg.ConfigSourceDynamicBrokerConfig && isMarked(current.Value):
				return wanted, true
			case wanted != nil:
				t.Note("broker %d keeps the %s that is already set, in place of --throttle", broker, key)
			}
			return nil, false
		})
}

func isMarked(rate *string) bool {
	return rate != nil && strings.HasSuffix(*rate, strconv.Itoa(rateMark))
}

// setReplicas has these moves throttled in some topics, in place of any earlier ones.
func (t *throttle) setReplicas(ctx context.Context, topics []string, moves []balance.Move) error {
	entries := map[[2]string][]string{}
	for _, move := range moves {
		// Any of the old replicas may come to lead during the copy.
		for key, brokers := range map[string][]int32{leaderReplicas: move.From, followerReplicas: move.Added()} {
			for _, broker := range brokers {
				entries[[2]string{move.Topic, key}] = append(entries[[2]string{move.Topic, key}], fmt.Sprintf("%d:%d", move.Partition, broker))
			}
		}
	}
	for some := range slices.Chunk(topics, topicsPerRequest) {
		if err := t.editConfigs(ctx, kmsg.ConfigResourceTypeTopic, some, []string{leaderReplicas, followerReplicas},
			func(topic, key string, current *kmsg.DescribeConfigsResponseResourceConfig) (*string, bool) {
				list := ""
				if current != nil && current.Value != nil {
					list = *current.Value
				}
				name := [2]string{topic, key}
				next := withEntries(list, entries[name])
				change := next != list || t.listed[name]
				if t.listed[name] = strings.Contains(next, firstMark); next == "" {
					return nil, change
				}
				return &next, change
			}); err != nil {
			return err
		}
	}
	return nil
}

// withEntries returns a list of throttled replicas in which the marked entries are these.
func withEntries(list string, entries []string) string {
	if len(entries) == 0 && !strings.Contains(list, firstMark) {
		return list
	}
	var kept []string
	listed, marked := map[string]bool{}, false
	for entry := range strings.SplitSeq(list, ",") {
		switch entry = strings.TrimSpace(entry); {
		case entry == "*":
			return list
		case entry == firstMark, entry == lastMark:
			marked = entry == firstMark
		case entry != "" && !marked:
			kept, listed[entry] = append(kept, entry), true
		}
	}
	if entries = slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return listed[entry] }); len(entries) > 0 {
		kept = slices.Concat(kept, []string{firstMark}, entries, []string{lastMark})
	}
	return strings.Join(kept, ",")
}

// configEdit is given a setting, which is nil if it has its default. It returns
// whether to change it, and the new value, which is nil for the default.
type configEdit func(resource, key string, current *kmsg.DescribeConfigsResponseResourceConfig) (value *string, change bool)

// editConfigs reads some keys of some resources, and writes those that edit changes. It passes over a deleted topic.
func (a Admin) editConfigs(ctx context.Context, kind kmsg.ConfigResourceType, names, keys []string, edit configEdit) error {
	describe, alter := kmsg.NewPtrDescribeConfigsRequest(), kmsg.NewPtrIncrementalAlterConfigsRequest()
	for _, name := range names {
		describe.Resources = append(describe.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: keys})
	}
	described, err := ask[*kmsg.DescribeConfigsResponse](ctx, a, describe)
	if err != nil {
		return fmt.Errorf("reading the throttle: %w", err)
	}
	for _, resource := range described.Resources {
		if resource.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		} else if err := refusal(resource.ErrorCode, resource.ErrorMessage); err != nil {
			return fmt.Errorf("reading the throttle of %s %s: %w", strings.ToLower(kind.String()), resource.ResourceName, err)
		}
		set := map[string]*kmsg.DescribeConfigsResponseResourceConfig{}
		for _, config := range resource.Configs {
			if config.Source != kmsg.ConfigSourceDefaultConfig {
				set[config.Name] = &config
			}
		}
		changed := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: resource.ResourceName}
		for _, key := range keys {
			if value, change := edit(resource.ResourceName, key, set[key]); change {
				changed.Configs = append(changed.Configs, ConfigChange(key, value))
			}
		}
		if changed.Configs != nil {
			alter.Resources = append(alter.Resources, changed)
		}
	}
	if alter.Resources == nil {
		return nil
	}
	altered, err := ask[*kmsg.IncrementalAlterConfigsResponse](ctx, a, alter)
	if err != nil {
		return fmt.Errorf("changing the throttle: %w", err)
	}
	for _, resource := range altered.Resources {
		if err := refusal(resource.ErrorCode, resource.ErrorMessage); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("changing the throttle of %s %s: %w", strings.ToLower(kind.String()), resource.ResourceName, err)
		}
	}
	return nil
}

// ConfigChange sets a key, or returns it to its default if the value is nil.
func ConfigChange(key string, value *string) kmsg.IncrementalAlterConfigsRequestResourceConfig {
	if value == nil {
		return kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpDelete}
	}
	return kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: value}
}
