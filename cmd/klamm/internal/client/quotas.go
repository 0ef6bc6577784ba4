package client

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

// quotaKinds pairs each of Kafka's quotas with its flag.
var quotaKinds = []struct{ flag, key, usage string }{
	{"produce", "producer_byte_rate", "`BYTES` a second to each broker, such as 10MB or 512KiB"},
	{"consume", "consumer_byte_rate", "`BYTES` a second from each broker"},
	{"request-time", "request_percentage", "`PERCENT` of one core on each broker"},
	{"mutations", "controller_mutation_rate", "`N` partitions created or deleted a second"},
	{"connections", "connection_creation_rate", "`N` new connections a second to each broker, for an ip"},
}

// entityWords has the word on the command line for each type of entity.
var entityWords = [][2]string{{"user", admin.UserEntity}, {"client", admin.ClientEntity}, {"ip", admin.IPEntity}}

func newQuotasCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "quotas", Aliases: []string{"quota"}, Short: "List, set and remove quotas", Args: needs(0, 0),
		Long: "List, set and remove quotas. An ENTITY is user=NAME, client=ID, both of these, or ip=ADDRESS.\n" +
			"default-user, default-client and default-ip stand for each one that has no quota of its own.",
		Example: "  klamm quotas set user=alice --produce 10MB --consume 20MB\n  klamm quotas set default-ip --connections 100\n  klamm quotas remove user=alice --produce",
	}
	c := newCluster(command, "print JSON")
	command.RunE = c.run(listQuotas)
	list := &cobra.Command{Use: "list [ENTITY]", Aliases: []string{"ls"}, Short: "List quotas, which is the default", Args: needs(0, 2), RunE: command.RunE}
	set := &cobra.Command{Use: "set ENTITY", Short: "Set quotas of an entity, and keep its others", Args: needs(1, 2), RunE: c.run(setQuotas)}
	remove := &cobra.Command{Use: "remove ENTITY", Aliases: []string{"delete"}, Short: "Remove an entity's quotas, or those that flags name", Args: needs(1, 2), RunE: c.run(removeQuotas)}
	for _, kind := range quotaKinds {
		set.Flags().String(kind.flag, "", kind.usage)
		remove.Flags().Bool(kind.flag, false, "remove "+kind.key)
	}
	for _, verb := range []*cobra.Command{list, set, remove} {
		verb.ValidArgsFunction = c.complete(entityNames)
		command.AddCommand(verb)
	}
	return command
}

func parseEntity(args []string) (entity kadm.ClientQuotaEntity, err error) {
	for _, arg := range args {
		var part kadm.ClientQuotaEntityComponent
		for _, word := range entityWords {
			if name, named := strings.CutPrefix(arg, word[0]+"="); named && name != "" {
				part = kadm.ClientQuotaEntityComponent{Type: word[1], Name: &name}
			} else if arg == "default-"+word[0] {
				part.Type = word[1]
			}
		}
		switch {
		case part.Type == "":
			return nil, fmt.Errorf("%q is not user=NAME, client=ID, ip=ADDRESS, default-user, default-client or default-ip", arg)
		case len(entity) > 0 && entity[0].Type == part.Type:
			return nil, errors.New("name one entity: a user, a client, a user with a client, or an ip")
		}
		entity = append(entity, part)
	}
	return entity, admin.CheckEntity(entity)
}

// spellEntity is the reverse of parseEntity.
func spellEntity(entity kadm.ClientQuotaEntity) (words []string) {
	for _, word := range entityWords {
		for _, part := range entity {
			if part.Type == word[1] && part.Name == nil {
				words = append(words, "default-"+word[0])
			} else if part.Type == word[1] {
				words = append(words, word[0]+"="+*part.Name)
			}
		}
	}
	return words
}

func entityNames(s *session) ([]string, error) {
	names := []string{"default-user", "default-client", "default-ip"}
	users, usersErr := s.userNames()
	for _, user := range users {
		names = append(names, "user="+user)
	}
	quotas, err := admin.Quotas(s.ctx, s.admin, false, nil)
	for _, quota := range quotas {
		names = append(names, spellEntity(quota.Entity)...)
	}
	slices.Sort(names)
	return slices.Compact(names), errors.Join(usersErr, err)
}

func (s *session) showQuotas(quotas ...kadm.DescribedClientQuota) error {
	table := terminal.NewTable("ENTITY", "QUOTA", ">VALUE", ">ABOUT")
	for _, quota := range quotas {
		for _, v := range quota.Values {
			about := ""
			if admin.IsByteRate(v.Key) {
				about = strings.ReplaceAll(humanize.Bytes(uint64(v.Value)), " ", "") + "/s"
			}
			table.Add(strings.Join(spellEntity(quota.Entity), ","), v.Key, strconv.FormatFloat(v.Value, 'f', -1, 64), about)
		}
	}
	return s.show(admin.SummarizeQuotas(quotas...), table)
}

func listQuotas(s *session, args []string) error {
	entity, err := parseEntity(args)
	if err != nil {
		return err
	}
	quotas, err := admin.Quotas(s.ctx, s.admin, false, admin.QuotaFilter(entity))
	if err != nil {
		return err
	}
	return s.showQuotas(quotas...)
}

func setQuotas(s *session, args []string) error {
	entity, err := parseEntity(args)
	if err != nil {
		return err
	}
	set := kadm.DescribedClientQuota{Entity: entity}
	var changes []kadm.AlterClientQuotaOp
	for _, kind := range quotaKinds {
		if flag := s.command.Flags().Lookup(kind.flag); flag.Changed {
			rate, err := admin.ParseRate(kind.key, flag.Value.String())
			if err != nil {
				return fmt.Errorf("--%s %q %w", kind.flag, flag.Value, err)
			}
			changes = append(changes, kadm.AlterClientQuotaOp{Key: kind.key, Value: rate})
			set.Values = append(set.Values, kadm.ClientQuotaValue{Key: kind.key, Value: rate})
		}
	}
	if len(changes) == 0 {
		return errors.New("give a quota with --produce, --consume, --request-time, --mutations or --connections")
	}
	if err := admin.AlterQuotas(s.ctx, s.admin, entity, changes); err != nil {
		return err
	}
	return s.showQuotas(set)
}

func removeQuotas(s *session, args []string) error {
	entity, err := parseEntity(args)
	if err != nil {
		return err
	}
	var keys []string
	for _, kind := range quotaKinds {
		if s.command.Flags().Changed(kind.flag) {
			keys = append(keys, kind.key)
		}
	}
	values, err := admin.QuotasOf(s.ctx, s.admin, entity)
	if err != nil {
		return err
	}
	if values = slices.DeleteFunc(values, func(v kadm.ClientQuotaValue) bool { return !anyOf(keys, v.Key) }); len(values) == 0 {
		return fmt.Errorf("%s has no such quota, so none was removed; klamm quotas lists them", strings.Join(args, " "))
	}
	var changes []kadm.AlterClientQuotaOp
	for _, v := range values {
		changes = append(changes, kadm.AlterClientQuotaOp{Key: v.Key, Remove: true})
	}
	if err := admin.AlterQuotas(s.ctx, s.admin, entity, changes); err != nil {
		return err
	}
	s.note("Removed:")
	return s.showQuotas(kadm.DescribedClientQuota{Entity: entity, Values: values})
}
