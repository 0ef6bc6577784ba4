package api

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/protocol"
)

// The levels of loggers are settings of the resource BROKER_LOGGER. They belong
// to the node that is asked, and as in Kafka they are not stored.

func (c *call) describeLoggers() (entries []config.Entry) {
	for _, name := range c.LogLevels.Names() {
		entries = append(entries, config.Entry{Name: name, Value: new(c.LogLevels.Level(name)), Source: kmsg.ConfigSourceDynamicBrokerLoggerConfig})
	}
	return entries
}

func (c *call) alterLoggers(resource kmsg.IncrementalAlterConfigsRequestResource, validateOnly bool) error {
	if id, err := strconv.ParseInt(resource.ResourceName, 10, 32); err != nil || int32(id) != c.NodeID {
		return protocol.Errorf(kerr.InvalidRequest, "this is node %d; the loggers of node %.100q are changed through that node", c.NodeID, resource.ResourceName)
	}
	changes := map[string]*string{}
	for _, edit := range resource.Configs {
		switch edit.Op {
		case kmsg.IncrementalAlterConfigOpSet:
			changes[edit.Name] = edit.Value
		case kmsg.IncrementalAlterConfigOpDelete:
			changes[edit.Name] = nil
		default:
			return protocol.Errorf(kerr.InvalidRequest, "the level of a logger can only be set or deleted")
		}
	}
	before := map[string]string{}
	for _, name := range c.LogLevels.Names() {
		before[name] = c.LogLevels.Level(name)
	}
	if err := c.LogLevels.Alter(changes, validateOnly); err != nil || validateOnly {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if level := c.LogLevels.Level(name); level != before[name] {
			c.record(events.SettingChanged, events.Node("broker-logger", c.NodeID), events.Details{"key": name, "old": before[name], "new": level})
		}
	}
	return nil
}
