package standin

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

// entityType is what --entity-type names. It has either settings, as a resource, or quotas.
type entityType struct {
	name, flag string
	hasDefault bool
	resource   kmsg.ConfigResourceType
	quota      string
}

var entityTypes = []entityType{
	{name: "topics", flag: "topic", resource: kmsg.ConfigResourceTypeTopic},
	{name: "clients", flag: "client", hasDefault: true, quota: admin.ClientEntity},
	{name: "users", flag: "user", hasDefault: true, quota: admin.UserEntity},
	{name: "brokers", flag: "broker", hasDefault: true, resource: kmsg.ConfigResourceTypeBroker},
	{name: "broker-loggers", flag: "broker-logger", resource: kmsg.ConfigResourceTypeBrokerLogger},
	{name: "ips", flag: "ip", hasDefault: true, quota: admin.IPEntity},
	{name: "client-metrics", flag: "client-metrics", resource: kmsg.ConfigResourceTypeClientMetrics},
	{name: "groups", flag: "group", resource: kmsg.ConfigResourceTypeGroupConfig},
}

func (t entityType) singular() string { return strings.TrimSuffix(t.name, "s") }

func (t entityType) isBroker() bool {
	return t.resource == kmsg.ConfigResourceTypeBroker || t.resource == kmsg.ConfigResourceTypeBrokerLogger
}

// entity is one of a type if it is chosen, and otherwise all. The id of the default is empty.
type entity struct {
	entityType
	id     string
	chosen bool
}

type configsTool struct {
	connection connect.Flags
	// The nth of --entity-name and --entity-default goes with the nth --entity-type.
	types, names   []string
	short          []entity
	added, deleted []string
	file           string
	all            bool
}

func newConfigsCommand() *cobra.Command {
	var t configsTool
	command := &cobra.Command{Short: "Describe and alter settings, quotas and SCRAM credentials", Args: cobra.NoArgs, RunE: t.run}
	flags := command.Flags()
	t.connection.Register(flags)
	flags.Bool("describe", false, "describe entities")
	flags.Bool("alter", false, "alter an entity")
	flags.BoolVar(&t.all, "all", false, "describe static settings and defaults too")
	flags.StringArrayVar(&t.added, "add-config", nil, "set `KEY=VALUE[,...]`; a value with commas goes in square brackets")
	flags.StringVar(&t.file, "add-config-file", "", "set the properties in `FILE`")
	flags.StringSliceVar(&t.deleted, "delete-config", nil, "unset `KEY[,...]`")
	flags.StringArrayVar(&t.types, "entity-type", nil, "topics, clients, users, brokers, broker-loggers, ips, client-metrics or groups")
	flags.Func("entity-name", "the entity's `NAME`", func(name string) error {
		t.names = append(t.names, name)
		return checkEntityName(name)
	})
	flags.BoolFunc("entity-default", "the default for clients, users, brokers or ips", func(string) error {
		t.names = append(t.names, "")
		return nil
	})
	for _, kind := range entityTypes {
		flags.Func(kind.flag, "short for --entity-type "+kind.name+" --entity-name `NAME`", func(name string) error {
			t.short = append(t.short, entity{kind, name, true})
			return checkEntityName(name)
		})
		if kind.hasDefault {
			flags.BoolFunc(kind.flag+"-defaults", "short for --entity-type "+kind.name+" --entity-default", func(string) error {
				t.short = append(t.short, entity{kind, "", true})
				return nil
			})
		}
	}
	command.MarkFlagsMutuallyExclusive("add-config", "add-config-file")
	return command
}

// checkEntityName keeps an unset shell variable from altering the default.
func checkEntityName(name string) error {
	if name == "" {
		return errors.New("the name is empty; for the default, pass --entity-default")
	}
	return nil
}

func (t *configsTool) run(command *cobra.Command, _ []string) error {
	naming := "entity-type entity-name entity-default "
	for _, kind := range entityTypes {
		naming += kind.flag + " " + kind.flag + "-defaults "
	}
	chosen, err := action(command, map[string]string{"describe": naming + "all", "alter": naming + "add-config add-config-file delete-config"})
	if err != nil {
		return err
	}
	entities, err := t.entities(chosen)
	if err != nil {
		return err
	}
	first := entities[0]
	if chosen == "describe" {
		return withSession(command, &t.connection, nil, func(s *session) error {
			if first.quota != "" {
				return describeQuotasAndUsers(s, entities)
			}
			return describeSettings(s, first, t.all)
		})
	}
	added, err := t.additions()
	if err != nil {
		return err
	}
	for i, key := range t.deleted {
		t.deleted[i] = strings.TrimSpace(key)
	}
	if len(added)+len(t.deleted) == 0 {
		return errors.New("--alter needs a setting in --add-config, --add-config-file or --delete-config")
	}
	return withSession(command, &t.connection, nil, func(s *session) (err error) {
		if first.quota != "" {
			err = alterQuotasOrUser(s, entities, added, t.deleted)
		} else {
			err = alterSettings(s, first, added, t.deleted)
		}
		if err == nil && first.id == "" {
			fmt.Fprintf(s.out, "Completed updating default config for %s in the cluster.\n", first.name)
		} else if err == nil {
			fmt.Fprintf(s.out, "Completed updating config for %s %s.\n", first.singular(), terminal.Escape(first.id))
		}
		return err
	})
}

func (t *configsTool) entities(chosen string) ([]entity, error) {
	if len(t.short) > 0 && len(t.types)+len(t.names) > 0 {
		return nil, fmt.Errorf("--%s does not go with --entity-type, --entity-name or --entity-default", t.short[0].flag)
	} else if len(t.names) > len(t.types) {
		return nil, errors.New("each --entity-name or --entity-default needs an --entity-type")
	}
	// The first entity is the one that the result names, and Kafka's tool takes the short flags in this order.
	var entities []entity
	for _, isDefault := range []bool{false, true} {
		for _, kind := range entityTypes {
			entities = append(entities, slices.DeleteFunc(slices.Clone(t.short), func(e entity) bool { return e.entityType != kind || (e.id == "") != isDefault })...)
		}
	}
	for i, name := range t.types {
		at := slices.IndexFunc(entityTypes, func(kind entityType) bool { return kind.name == name })
		if at < 0 {
			return nil, fmt.Errorf("--entity-type %q is not topics, clients, users, brokers, broker-loggers, ips, client-metrics or groups", name)
		}
		e := entity{entityType: entityTypes[at], chosen: i < len(t.names)}
		if e.chosen {
			e.id = t.names[i]
		}
		entities = append(entities, e)
	}
	var names []string
	for _, e := range entities {
		_, numberErr := strconv.ParseUint(e.id, 10, 31)
		switch names = append(names, e.name); {
		case !e.chosen && (chosen == "alter" || e.resource == kmsg.ConfigResourceTypeBrokerLogger):
			return nil, fmt.Errorf("--%s of %s needs --entity-name", chosen, e.name)
		case e.chosen && e.id == "" && !e.hasDefault:
			return nil, fmt.Errorf("--entity-default does not go with %s", e.name)
		case e.id != "" && e.isBroker() && numberErr != nil:
			return nil, fmt.Errorf("%q is not a broker's id", e.id)
		}
	}
	if slices.Sort(names); len(names) != 1 && !slices.Equal(names, []string{"clients", "users"}) {
		return nil, errors.New("give one --entity-type, or users together with clients")
	}
	return entities, nil
}

// additions never puts a value into an error, since it may be a password.
func (t *configsTool) additions() (map[string]string, error) {
	added, err := connect.ReadFileAsWritten(t.file)
	if err != nil {
		return nil, err
	}
	for _, list := range t.added {
		for i, pair := range splitOutsideBrackets(list) {
			key, value, found := strings.Cut(pair, "=")
			value, opens := strings.CutPrefix(strings.TrimSpace(value), "[")
			closes := false
			if opens {
				value, closes = strings.CutSuffix(value, "]")
			}
			if !found || opens != closes {
				return nil, fmt.Errorf("item %d of --add-config is not KEY=VALUE; a value with commas is written KEY=[A,B]", i+1)
			}
			added[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(added)), func(key string) bool { return key == "" || strings.ContainsAny(key, " \t\"'[]") }) {
		return nil, errors.New("a key to add is empty, or has a space, a quote or a bracket")
	}
	return added, nil
}

func splitOutsideBrackets(list string) (items []string) {
	start, depth := 0, 0
	for i, r := range list {
		switch {
		case r == '[':
			depth++
		case r == ']' && depth > 0:
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	if start < len(list) {
		items = append(items, list[start:])
	}
	return items
}
