package standin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

// configSources has Java's name for each source of a setting, by its number.
var configSources = [...]string{
	"UNKNOWN", "DYNAMIC_TOPIC_CONFIG", "DYNAMIC_BROKER_CONFIG", "DYNAMIC_DEFAULT_BROKER_CONFIG", "STATIC_BROKER_CONFIG",
	"DEFAULT_CONFIG", "DYNAMIC_BROKER_LOGGER_CONFIG", "DYNAMIC_CLIENT_METRICS_CONFIG", "DYNAMIC_GROUP_CONFIG",
}

func sourceName(source kmsg.ConfigSource) string {
	if source < 0 || int(source) >= len(configSources) {
		source = 0
	}
	return configSources[source]
}

// ownSource names the source of the settings that were made on the entity itself.
func (e entity) ownSource() string {
	if e.id == "" {
		return "DYNAMIC_DEFAULT_BROKER_CONFIG"
	}
	return "DYNAMIC_" + strings.ToUpper(strings.ReplaceAll(e.flag, "-", "_")) + "_CONFIG"
}

func alterSettings(s *session, e entity, added map[string]string, deleted []string) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: e.resource, ResourceName: e.id}
	for _, key := range deleted {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpDelete})
	}
	for _, key := range slices.Sorted(maps.Keys(added)) {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: kmsg.IncrementalAlterConfigOpSet, Value: new(added[key])})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = append(request.Resources, resource)
	response, err := request.RequestWith(s.ctx, s.client)
	if err != nil {
		return err
	}
	for _, result := range response.Resources {
		err = errors.Join(err, admin.ErrorOf(result.ErrorCode, result.ErrorMessage))
	}
	return err
}

func describeSettings(s *session, e entity, all bool) error {
	ids := []string{e.id}
	if !e.chosen || !all {
		existing, err := listEntities(s, e.entityType)
		if err != nil {
			return err
		} else if !e.chosen {
			ids = existing
		} else if !slices.Contains(existing, e.id) {
			fmt.Fprintf(s.out, "The %s '%s' doesn't exist and doesn't have dynamic config.\n", e.singular(), terminal.Escape(e.id))
			return nil
		}
	}
	for _, e.id = range ids {
		if err := printSettings(s, e, all); err != nil {
			return fmt.Errorf("%s %s: %w", e.singular(), e.id, err)
		}
	}
	return nil
}

func printSettings(s *session, e entity, all bool) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.IncludeSynonyms, request.Resources = true, []kmsg.DescribeConfigsRequestResource{{ResourceType: e.resource, ResourceName: e.id}}
	response, err := request.RequestWith(s.ctx, s.client)
	if err != nil {
		return err
	}
	for _, resource := range response.Resources {
		if err := admin.ErrorOf(resource.ErrorCode, resource.ErrorMessage); err != nil {
			return err
		}
		switch {
		case e.id == "":
			fmt.Fprintf(s.out, "Default configs for %s in the cluster are:\n", e.name)
		case all:
			fmt.Fprintf(s.out, "All configs for %s %s are:\n", e.singular(), terminal.Escape(e.id))
		default:
			fmt.Fprintf(s.out, "Dynamic configs for %s %s are:\n", e.singular(), terminal.Escape(e.id))
		}
		slices.SortFunc(resource.Configs, func(a, b kmsg.DescribeConfigsResponseResourceConfig) int { return cmp.Compare(a.Name, b.Name) })
		for _, config := range resource.Configs {
			if !all && e.resource != kmsg.ConfigResourceTypeBrokerLogger && sourceName(config.Source) != e.ownSource() {
				continue
			}
			var synonyms []string
			for _, synonym := range config.ConfigSynonyms {
				synonyms = append(synonyms, sourceName(synonym.Source)+":"+synonym.Name+"="+orNull(synonym.Value))
			}
			fmt.Fprintln(s.out, terminal.Escape(fmt.Sprintf("  %s=%s sensitive=%t synonyms={%s}", config.Name, orNull(config.Value), config.IsSensitive, strings.Join(synonyms, ", "))))
		}
	}
	return nil
}

func orNull(value *string) string { return *cmp.Or(value, new("null")) }

// listEntities returns the ids of a type's entities. Among the brokers, the default comes last.
func listEntities(s *session, kind entityType) (ids []string, err error) {
	switch {
	case kind.resource == kmsg.ConfigResourceTypeTopic:
		topics, err := s.admin.ListTopicsWithInternal(s.ctx)
		return topics.Names(), err
	case kind.isBroker():
		brokers, err := s.admin.ListBrokers(s.ctx)
		for _, id := range brokers.NodeIDs() {
			ids = append(ids, strconv.Itoa(int(id)))
		}
		return append(ids, ""), err
	}
	request := kmsg.NewPtrListConfigResourcesRequest()
	request.ResourceTypes = []int8{int8(kind.resource)}
	response, err := request.RequestWith(s.ctx, s.client)
	if err != nil {
		return nil, err
	}
	for _, resource := range response.ConfigResources {
		if resource.Type == int8(kind.resource) {
			ids = append(ids, resource.Name)
		}
	}
	// Whoever has no rights on the cluster may still describe their own groups.
	if err = kerr.ErrorForCode(response.ErrorCode); kind.resource == kmsg.ConfigResourceTypeGroupConfig && (err == nil || errors.Is(err, kerr.ClusterAuthorizationFailed)) {
		groups, failure := s.admin.ListGroups(s.ctx)
		ids, err = append(ids, groups.Groups()...), failure
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}
