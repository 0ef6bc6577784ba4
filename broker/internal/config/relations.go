package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// checkTogether holds dynamic values, each valid alone, against each other and
// against this broker's settings.
func (s *Settings) checkTogether(scope *scope, name string, values map[string]string) error {
	switch scope {
	case topicScope:
		topic := s.Topic(values)
		return errors.Join(topic.values.atMost("min.compaction.lag.ms", "max.compaction.lag.ms"), topic.checkSchemaValidation())
	case groupScope:
		return s.checkGroup(s.resource(groupScope, values))
	case brokerScope:
		next := *s
		next.own = brokerScope.usable(values)
		if name != strconv.Itoa(int(s.node.ID)) {
			// Only that broker knows its directories.
			delete(next.own, "cordoned.log.dirs")
			// And only it knows its config providers, so it has checked the placeholders in its JAAS.
			maps.DeleteFunc(next.own, func(key string, _ value) bool { return strings.HasSuffix(key, ".sasl.jaas.config") })
		}
		return next.checkBroker()
	}
	return nil
}

func (t TopicSettings) checkSchemaValidation() error {
	keys, values, depth := setting.TopicKeySchemaValidation, setting.TopicValueSchemaValidation, setting.TopicKlammSchemaValidation
	asked := keys.Get(t) || values.Get(t)
	switch {
	case !asked && depth.IsSet(t) && values.IsSet(t):
		return fmt.Errorf("%s has nothing to validate while %s is false; delete one of them", depth, values)
	case (asked || depth.IsSet(t)) && setting.TopicErrorsDeadLetterQueueGroupEnable.Get(t):
		return fmt.Errorf("a topic with %s=true must take any record, so it cannot validate schemas", setting.TopicErrorsDeadLetterQueueGroupEnable)
	}
	return nil
}

// checkBroker holds a broker's keys against each other.
func (s *Settings) checkBroker() error {
	if setting.LogRetentionMs.Get(s) == 0 {
		return errors.New("log.retention.ms, .minutes or .hours must be at least 1, or -1 to keep records for ever")
	}
	for _, pair := range [][2]string{
		{"log.cleaner.min.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms"},
		{"replica.fetch.wait.max.ms", "replica.socket.timeout.ms"},
		{"replica.fetch.wait.max.ms", "replica.lag.time.max.ms"},
	} {
		if err := s.atMost(pair[0], pair[1]); err != nil {
			return err
		}
	}
	if setting.QueuedMaxRequestBytes.Get(s) > 0 {
		if err := s.atMost("socket.request.max.bytes", "queued.max.request.bytes"); err != nil {
			return err
		}
	}
	if setting.MaxConnectionsPerIP.Get(s) == 0 && setting.MaxConnectionsPerIPOverrides.Get(s) == "" {
		return errors.New("max.connections.per.ip is 0, which admits nobody unless max.connections.per.ip.overrides is set")
	}
	if err := errors.Join(s.checkCordons(), s.checkPlaceholders()); err != nil {
		return err
	}
	for _, row := range setting.GroupRows() {
		k := (*key)(row)
		if k.Inherits == "" || k.is(setting.Inert) {
			continue
		}
		least, most := boundNames(k.Name)
		if err := s.atMost(least, k.Inherits); err != nil && brokerScope.keys()[least] != nil {
			return err
		}
		if err := s.atMost(k.Inherits, most); err != nil && brokerScope.keys()[most] != nil {
			return err
		}
	}
	return s.checkHeartbeats("group.")
}

func (s *Settings) checkGroup(group *Settings) error {
	for _, name := range slices.Sorted(maps.Keys(group.own)) {
		least, most, bounded := s.groupBounds(name)
		if number, _ := strconv.ParseInt(group.own[name].text, 10, 64); bounded && (number < least || number > most) {
			return fmt.Errorf("%s must be from %d to %d on this cluster, not %d", name, least, most, number)
		}
	}
	if strings.HasPrefix(group.text("errors.deadletterqueue.topic.name"), "__") {
		return errors.New("errors.deadletterqueue.topic.name cannot start with __, which marks internal topics")
	}
	if v, set := group.own["streams.assignor.name"]; set && v.text != "sticky" {
		return fmt.Errorf("streams.assignor.name must be sticky, not %q", v.text)
	}
	if tags := group.own["streams.rack.aware.assignment.tags"]; len(split(tags.raw)) != len(split(tags.text)) {
		return errors.New("streams.rack.aware.assignment.tags names a tag twice")
	}
	return group.checkHeartbeats("")
}

func (s *Settings) checkCordons() error {
	for _, dir := range setting.CordonedLogDirs.Get(s) {
		if dir != "*" && !slices.Contains(setting.LogDirs.Get(s), dir) {
			return fmt.Errorf("cordoned.log.dirs has %q, which is not among log.dirs", dir)
		}
	}
	return nil
}

func (s *Settings) checkHeartbeats(prefix string) error {
	for _, protocol := range []string{"consumer", "share", "streams"} {
		heartbeat, session := prefix+protocol+".heartbeat.interval.ms", prefix+protocol+".session.timeout.ms"
		if s.number(heartbeat) >= s.number(session) {
			return fmt.Errorf("%s (%s) must be less than %s (%s)", heartbeat, s.text(heartbeat), session, s.text(session))
		}
	}
	return nil
}

func (s *Settings) atMost(lesser, greater string) error {
	if s.number(lesser) > s.number(greater) {
		return fmt.Errorf("%s (%s) cannot exceed %s (%s)", lesser, s.text(lesser), greater, s.text(greater))
	}
	return nil
}

// boundNames returns the names that the broker's bounds on a group key would have.
func boundNames(groupKey string) (least, most string) {
	protocol, rest, _ := strings.Cut(groupKey, ".")
	rest = strings.TrimPrefix(rest, "num.")
	return "group." + protocol + ".min." + rest, "group." + protocol + ".max." + rest
}

// groupBounds returns the range that this broker allows a group key, if it has one.
func (s *Settings) groupBounds(groupKey string) (least, most int64, bounded bool) {
	least, most = 0, math.MaxInt64
	leastName, mostName := boundNames(groupKey)
	if brokerScope.keys()[leastName] != nil {
		least, bounded = s.number(leastName), true
	}
	if brokerScope.keys()[mostName] != nil {
		most, bounded = s.number(mostName), true
	}
	return least, most, bounded
}
