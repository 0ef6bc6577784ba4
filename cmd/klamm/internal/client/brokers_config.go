package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/reassign"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/setting"
)

// configResource is the settings or loggers of a broker. The name is empty for the cluster's settings.
type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func newBrokerConfigCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{
		Use: "config [ID]", Short: "Show or change the settings or log levels of running brokers",
		Long: "Show or change the settings of one running broker, or without an ID, those of the whole cluster.\n" +
			"With --loggers, do so for log levels, which last until a broker stops.",
		Example: "  klamm brokers config -c log.retention.ms=86400000\n  klamm brokers config 2 --loggers -c root=DEBUG",
		Args:    needs(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := command.Flags()
	pairs := flags.StringArrayP("config", "c", nil, "change a setting, as `KEY=VALUE`; may be repeated")
	unset := flags.StringArray("unset", nil, "remove the changed value of `KEY`; may be repeated")
	loggers := flags.Bool("loggers", false, "work on log levels, in place of settings")
	all := flags.Bool("all", false, "show a broker's defaults too")
	command.RunE = c.run(func(s *session, args []string) error {
		settings, err := connect.ParsePairs("--config", *pairs)
		if err != nil {
			return err
		}
		var changes []kmsg.IncrementalAlterConfigsRequestResourceConfig
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			value := settings[key]
			if *loggers {
				value = strings.ToUpper(value)
			} else if !isBrokerKey(key) {
				return fmt.Errorf("%q is no setting of a broker, so nothing was changed\nklamm brokers config ID --all lists them", key)
			}
			changes = append(changes, reassign.ConfigChange(key, &value))
		}
		for _, key := range *unset {
			changes = append(changes, reassign.ConfigChange(key, nil))
		}
		if *all && len(args) == 0 && !*loggers {
			return errors.New("only a broker has defaults, so --all needs an ID")
		}
		resources, err := s.configResources(args, *loggers)
		if err != nil {
			return err
		}
		if changes == nil {
			return s.showBrokerConfigs(resources, *all)
		}
		return s.alterBrokerConfigs(resources, changes)
	})
	return command
}

// isBrokerKey catches a misspelled key, which a broker would store for some plugin to read.
func isBrokerKey(key string) bool {
	ofListener := strings.HasPrefix(key, "listener.name.")
	return slices.ContainsFunc(setting.BrokerRows(), func(row *setting.Row) bool {
		return key == row.Name || ofListener && strings.HasSuffix(key, "."+row.Name)
	})
}

func (s *session) configResources(args []string, loggers bool) (resources []configResource, err error) {
	kind := kmsg.ConfigResourceTypeBroker
	if loggers {
		kind = kmsg.ConfigResourceTypeBrokerLogger
	} else if len(args) == 0 {
		return []configResource{{kind, ""}}, nil
	}
	brokers, err := s.admin.ListBrokers(s.ctx)
	if err != nil {
		return nil, err
	}
	ids := brokers.NodeIDs()
	if len(args) > 0 {
		id, err := parseBrokerID(args[0])
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("broker %d is not running; those that are: %s", id, terminal.IDs(ids))
		}
		ids = []int32{id}
	}
	for _, id := range ids {
		resources = append(resources, configResource{kind, strconv.Itoa(int(id))})
	}
	return resources, nil
}

type brokerSetting struct {
	// Broker is nil for a setting of the cluster, and Value for one that is secret or has none.
	Broker *int32  `json:"broker"`
	Key    string  `json:"key"`
	Value  *string `json:"value"`
	Source string  `json:"source"`
}

func (s *session) showBrokerConfigs(resources []configResource, all bool) error {
	settings, table := []brokerSetting{}, terminal.NewTable("BROKER", "KEY", "SOURCE", "VALUE")
	for _, resource := range resources {
		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: resource.kind, ResourceName: resource.name}}
		response, err := request.RequestWith(s.ctx, s.client)
		if err != nil {
			return err
		}
		var broker *int32
		if id, err := parseBrokerID(resource.name); err == nil {
			broker = &id
		}
		for _, described := range response.Resources {
			if err := admin.Explained(kerr.ErrorForCode(described.ErrorCode), *cmp.Or(described.ErrorMessage, new(""))); err != nil {
				return err
			}
			slices.SortFunc(described.Configs, func(a, b kmsg.DescribeConfigsResponseResourceConfig) int { return cmp.Compare(a.Name, b.Name) })
			for _, config := range described.Configs {
				if config.Source == kmsg.ConfigSourceDefaultConfig && !all {
					continue
				}
				value := *cmp.Or(config.Value, new(""))
				if config.IsSensitive {
					value = "(hidden)"
				}
				settings = append(settings, brokerSetting{broker, config.Name, config.Value, sourceOf(config.Source)})
				table.Add(cmp.Or(resource.name, "all"), config.Name, sourceOf(config.Source), value)
			}
		}
	}
	return s.show(settings, table)
}

func sourceOf(source kmsg.ConfigSource) string {
	switch source {
	case kmsg.ConfigSourceDynamicBrokerConfig, kmsg.ConfigSourceDynamicBrokerLoggerConfig:
		return "broker"
	case kmsg.ConfigSourceDynamicDefaultBrokerConfig:
		return "cluster"
	case kmsg.ConfigSourceStaticBrokerConfig:
		return "static"
	default:
		return "default"
	}
}

func (s *session) alterBrokerConfigs(resources []configResource, changes []kmsg.IncrementalAlterConfigsRequestResourceConfig) error {
	var names []string
	for _, resource := range resources {
		names = append(names, cmp.Or(resource.name, "all"))
	}
	return s.change("broker", names, func(name string) (string, error) {
		resource, request := resources[slices.Index(names, name)], kmsg.NewPtrIncrementalAlterConfigsRequest()
		request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{ResourceType: resource.kind, ResourceName: resource.name, Configs: changes}}
		response, err := request.RequestWith(s.ctx, s.client)
		if err != nil {
			return "", err
		}
		for _, altered := range response.Resources {
			err = errors.Join(err, admin.Explained(kerr.ErrorForCode(altered.ErrorCode), *cmp.Or(altered.ErrorMessage, new(""))))
		}
		return "altered", err
	})
}
