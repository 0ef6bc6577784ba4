package config

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

func scopeOf(kind kmsg.ConfigResourceType) (*scope, error) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return topicScope, nil
	case kmsg.ConfigResourceTypeBroker:
		return brokerScope, nil
	case kmsg.ConfigResourceTypeGroupConfig:
		return groupScope, nil
	case kmsg.ConfigResourceTypeClientMetrics:
		return clientMetricsScope, nil
	}
	return nil, protocol.Errorf(kerr.InvalidRequest, "resources of type %d have no stored settings", kind)
}

// Alter returns a resource's dynamic values after one incremental change,
// leaving current untouched. The result is still to be given to [Settings.Check].
func (s *Settings) Alter(kind kmsg.ConfigResourceType, current map[string]string, op kmsg.IncrementalAlterConfigOp, key string, value *string) (map[string]string, error) {
	scope, err := scopeOf(kind)
	if err != nil {
		return nil, err
	}
	if value == nil && op != kmsg.IncrementalAlterConfigOpDelete {
		return nil, protocol.Errorf(kerr.InvalidRequest, "%s needs a value", key)
	}
	next := make(map[string]string, len(current)+1)
	maps.Copy(next, current)
	switch op {
	case kmsg.IncrementalAlterConfigOpSet:
		next[key] = *value
	case kmsg.IncrementalAlterConfigOpDelete:
		delete(next, key)
	case kmsg.IncrementalAlterConfigOpAppend, kmsg.IncrementalAlterConfigOpSubtract:
		k := scope.keys()[key]
		if k == nil || k.Kind != setting.List {
			return nil, protocol.Errorf(kerr.InvalidConfig, "%s is not a list, so nothing can be added to it or taken from it", key)
		}
		if len(*value) > math.MaxInt16 {
			return nil, tooLong(key)
		}
		text, set := current[key]
		if !set {
			text = k.Default
		}
		next[key] = editList(text, *value, op == kmsg.IncrementalAlterConfigOpAppend)
	default:
		return nil, protocol.Errorf(kerr.InvalidRequest, "%d is not a way to alter a setting", op)
	}
	return next, nil
}

func editList(list, changes string, add bool) string {
	isComma := func(r rune) bool { return r == ',' }
	items := strings.FieldsFunc(list, isComma)
	for item := range strings.FieldsFuncSeq(changes, isComma) {
		switch at := slices.Index(items, item); {
		case add && at < 0:
			items = append(items, item)
		case !add && at >= 0:
			items = slices.Delete(items, at, at+1)
		}
	}
	return strings.Join(items, ",")
}

// invalid is the code for a bad value. Kafka checks a broker's settings before
// the request reaches its controller, and so calls the request itself invalid.
func (s *scope) invalid() *kerr.Error {
	if s == brokerScope {
		return kerr.InvalidRequest
	}
	return kerr.InvalidConfig
}

func tooLong(key string) error {
	return protocol.Errorf(kerr.InvalidConfig, "the value of %s is longer than %d bytes", key, math.MaxInt16)
}

// Check says whether a resource may have exactly these dynamic values. The
// error carries the code that Kafka would answer with.
func (s *Settings) Check(kind kmsg.ConfigResourceType, name string, values map[string]string) error {
	scope, err := scopeOf(kind)
	if err != nil {
		return err
	}
	if err := scope.checkName(name); err != nil {
		return err
	}
	plain := values
	if scope == brokerScope {
		if err := s.checkDynamicPlaceholders(values); err != nil {
			return protocol.Errorf(scope.invalid(), "%w", err)
		}
		plain = s.withoutPlaceholders(values)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if len(values[key]) > math.MaxInt16 {
			return tooLong(key)
		}
		k := scope.find(key)
		switch {
		case k == nil && scope == brokerScope:
			continue // Kafka stores these for its plug-ins.
		case k == nil && scope == clientMetricsScope:
			return protocol.Errorf(kerr.InvalidRequest, "%q is not a client metrics setting", key)
		case k == nil:
			return protocol.Errorf(kerr.InvalidConfig, "%q is not a %s setting%s", key, scope.noun, scope.suggest(key))
		case scope == brokerScope:
			if err := k.checkDynamic(key, name == ""); err != nil {
				return err
			}
		}
		if _, err := k.parse(values[key]); err != nil && key == "interval.ms" && isDigits(values[key]) {
			return protocol.Errorf(kerr.InvalidRequest, "%s %w", key, err)
		} else if err != nil {
			return protocol.Errorf(scope.invalid(), "%s %w", key, err)
		}
	}
	if err := s.checkTogether(scope, name, plain); err != nil {
		return protocol.Errorf(scope.invalid(), "%w", s.supply.replies.Error(err))
	}
	return nil
}

func (s *scope) checkName(name string) error {
	switch {
	case s == brokerScope:
		if id, err := strconv.ParseInt(name, 10, 32); name != "" && (err != nil || id < 0) {
			return protocol.Errorf(kerr.InvalidRequest, "%q is not a broker id", name)
		}
	case name == "":
		return protocol.Errorf(kerr.InvalidRequest, "a %s resource needs a name", s.noun)
	case s == topicScope:
		return protocol.CheckTopicName(name)
	}
	return nil
}

// checkDynamic says whether a broker key, perhaps with a listener's prefix,
// can be altered while running.
func (k *key) checkDynamic(name string, forAllBrokers bool) error {
	prefixed := name != k.Name
	switch {
	case !prefixed && !k.is(setting.Dynamic):
		return protocol.Errorf(kerr.InvalidRequest, "%s cannot be altered while the broker runs; set it at start-up", name)
	case !prefixed && k.is(setting.PerListener):
		return protocol.Errorf(kerr.InvalidRequest, "%s can be altered only for one listener, as %s<listener>.%[1]s", name, listenerPrefix)
	case forAllBrokers && !k.is(setting.ClusterWide):
		return protocol.Errorf(kerr.InvalidRequest, "%s can be altered only for one broker; name its id", name)
	}
	return nil
}
