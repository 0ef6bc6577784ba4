package seed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.yaml.in/yaml/v3"

	table "github.com/klamm/klamm/internal/setting"
)

// setting is one of a topic, or a default for all brokers.
type setting struct {
	place
	key, value string
}

func (s setting) secret() bool {
	return strings.Contains(s.key, "password") || strings.Contains(s.key, "jaas") || strings.Contains(s.key, "secret") || strings.HasSuffix(s.key, ".key")
}

func (s setting) String() string {
	if s.secret() {
		return s.key + "=(hidden)"
	}
	return s.key + "=" + s.value
}

// refused keeps a secret out of the error, since a broker may repeat the value that it refuses.
func (s setting) refused(err error) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok && s.secret() {
		err = code
	}
	return s.errorf("%s cannot be set: %w", s.key, err)
}

func (r *reader) settings(node *yaml.Node) (settings []setting) {
	for _, e := range r.entries(node, "settings") {
		var items []string
		for _, item := range oneOrMore(e.value) {
			items = append(items, r.text(item, fmt.Sprintf("%.100s", e.key.Value)))
		}
		settings = append(settings, setting{r.at(e.key), e.key.Value, strings.Join(items, ",")})
	}
	return settings
}

// brokerSettings refuses a key that is not known, which a broker would store for its plug-ins and ignore.
func (r *reader) brokerSettings(node *yaml.Node) []setting {
	settings := r.settings(node)
	for _, s := range settings {
		if !strings.HasPrefix(s.key, "listener.name.") && !slices.ContainsFunc(table.BrokerRows(), func(row *table.Row) bool { return row.Name == s.key }) {
			r.add(s.errorf("%.100q is not a broker setting; a topic's settings go under that topic", s.key))
		}
	}
	return settings
}

// resource is what has settings: a topic, or with no name all brokers.
type resource struct {
	kind kmsg.ConfigResourceType
	name string
}

func (c Cluster) describe(ctx context.Context, of resource) (map[string]kmsg.DescribeConfigsResponseResourceConfig, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: of.kind, ResourceName: of.name}}
	response, err := ask[*kmsg.DescribeConfigsResponse](ctx, c, AnyBroker, request)
	if err != nil {
		return nil, err
	}
	result, err := only(response.Resources)
	if err != nil {
		return nil, err
	}
	described := map[string]kmsg.DescribeConfigsResponseResourceConfig{}
	for _, config := range result.Configs {
		described[config.Name] = config
	}
	return described, errorOf(result.ErrorCode, result.ErrorMessage)
}

func (c Cluster) alter(ctx context.Context, of resource, settings []setting, validateOnly bool) error {
	altered := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: of.kind, ResourceName: of.name}
	for _, s := range settings {
		altered.Configs = append(altered.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: s.key, Op: kmsg.IncrementalAlterConfigOpSet, Value: &s.value})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources, request.ValidateOnly = append(request.Resources, altered), validateOnly
	response, err := ask[*kmsg.IncrementalAlterConfigsResponse](ctx, c, AnyBroker, request)
	if err != nil {
		return err
	}
	result, err := only(response.Resources)
	if err != nil {
		return err
	}
	return errorOf(result.ErrorCode, result.ErrorMessage)
}

// blame names the first setting with which those up to it are refused as all of them were.
func blame(settings []setting, refusal error, try func([]setting) error) error {
	for i, s := range settings[:len(settings)-1] {
		if err := try(settings[:i+1]); err != nil && err.Error() == refusal.Error() {
			return s.refused(err)
		}
	}
	return settings[len(settings)-1].refused(refusal)
}

// differs reports whether a resource lacks a setting of its own with this value.
// A broker describes a value in its own spelling.
func (s setting) differs(current kmsg.DescribeConfigsResponseResourceConfig) bool {
	own := current.Source == kmsg.ConfigSourceDynamicTopicConfig || current.Source == kmsg.ConfigSourceDynamicDefaultBrokerConfig
	if !own || current.Value == nil {
		return true
	}
	switch current.ConfigType {
	case kmsg.ConfigTypeBoolean:
		return !strings.EqualFold(s.value, *current.Value)
	case kmsg.ConfigTypeList:
		return strings.ReplaceAll(s.value, " ", "") != strings.ReplaceAll(*current.Value, " ", "")
	case kmsg.ConfigTypeDouble:
		wanted, err := strconv.ParseFloat(s.value, 64)
		held, _ := strconv.ParseFloat(*current.Value, 64)
		return err != nil || wanted != held
	}
	return s.value != *current.Value
}

// planAlteration returns the settings that differ, having had the broker check them.
func (p *Plan) planAlteration(ctx context.Context, of resource, settings []setting, current map[string]kmsg.DescribeConfigsResponseResourceConfig) (changed []setting, err error) {
	for _, s := range settings {
		if s.differs(current[s.key]) {
			changed = append(changed, s)
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	check := func(settings []setting) error { return p.cluster.alter(ctx, of, settings, true) }
	if err := check(changed); err != nil {
		return nil, blame(changed, err, check)
	}
	p.later(func(ctx context.Context) error {
		if err := p.cluster.alter(ctx, of, changed, false); err != nil {
			return changed[0].refused(err)
		}
		return nil
	})
	return changed, nil
}

func (p *Plan) planSettings(ctx context.Context) error {
	settings, all := p.file.settings, resource{kind: kmsg.ConfigResourceTypeBroker}
	if len(settings) == 0 {
		return nil
	}
	current, err := p.cluster.describe(ctx, all)
	if err != nil {
		return settings[0].errorf("reading the cluster's settings: %w", err)
	}
	for _, s := range settings {
		action := Keep
		if s.differs(current[s.key]) {
			action = Change
		}
		p.show(action, "setting", s.key, strings.TrimPrefix(s.String(), s.key+"="))
	}
	_, err = p.planAlteration(ctx, all, settings, current)
	return err
}
