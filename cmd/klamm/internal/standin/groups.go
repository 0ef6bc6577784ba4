package standin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

type groupsTool struct {
	connection                connect.Flags
	groups                    []string
	allGroups, members, state bool
	reset                     resetFlags
}

func newGroupsCommand() *cobra.Command {
	var g groupsTool
	command := &cobra.Command{Short: "List, describe, rewind and delete consumer groups", Args: cobra.NoArgs, RunE: g.run}
	flags := command.Flags()
	g.connection.Register(flags)
	flags.Bool("list", false, "list groups")
	flags.Bool("describe", false, "show a group's offsets and lag")
	flags.Bool("delete", false, "delete groups")
	flags.Bool("reset-offsets", false, "move the offsets of a group that has no members")
	flags.StringArrayVar(&g.groups, "group", nil, "the group; may be repeated")
	flags.BoolVar(&g.allGroups, "all-groups", false, "every group")
	flags.Bool("offsets", false, "show offsets, which is the default")
	flags.BoolVar(&g.members, "members", false, "show members")
	flags.BoolVar(&g.state, "state", false, "show the state")
	command.MarkFlagsMutuallyExclusive("offsets", "members", "state")
	command.MarkFlagsMutuallyExclusive("group", "all-groups")
	g.reset.register(command)
	return command
}

func (g *groupsTool) run(command *cobra.Command, _ []string) error {
	chosen, err := action(command, map[string]string{
		"list":          "state",
		"describe":      "group all-groups offsets members state",
		"delete":        "group all-groups",
		"reset-offsets": "group all-groups topic all-topics execute dry-run " + strings.Join(resetTargets, " "),
	})
	if err != nil {
		return err
	}
	if chosen != "list" && len(g.groups) == 0 && !g.allGroups {
		return fmt.Errorf("--%s needs --group or --all-groups", chosen)
	}
	return withSession(command, &g.connection, nil, func(s *session) error {
		listed, err := admin.ListGroups(s.ctx, s.admin)
		names := g.groups
		switch {
		case len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return listed[name].Group == "" }):
			err = nil // any groups that are missing were not asked for
		case err != nil && (len(names) > 0 || chosen != "list" && chosen != "describe"):
			return err
		}
		if len(names) == 0 {
			names = slices.DeleteFunc(listed.Groups(), func(name string) bool {
				return listed[name].ProtocolType != "" && listed[name].ProtocolType != "consumer"
			})
		}
		switch chosen {
		case "list":
			g.list(s, listed, names)
			return err
		case "delete":
			return deleteGroups(s, names)
		}
		for _, name := range names {
			if chosen == "describe" {
				err = errors.Join(err, g.describe(s, name, listed[name]))
			} else {
				err = errors.Join(err, g.reset.apply(command, s, name, listed[name]))
			}
		}
		return err
	})
}

func (g *groupsTool) list(s *session, listed kadm.ListedGroups, names []string) {
	var rows [][]string
	if g.state {
		rows = append(rows, []string{"GROUP", "STATE"})
	}
	for _, name := range names {
		row := []string{name}
		if g.state {
			row = append(row, listed[name].State)
		}
		rows = append(rows, row)
	}
	printTable(s.out, []int{25, 0}, rows)
}

func deleteGroups(s *session, names []string) error {
	results, err := s.admin.DeleteGroups(s.ctx, names...)
	for _, result := range results.Sorted() {
		if result.Err != nil {
			err = errors.Join(err, fmt.Errorf("group '%s' was not deleted: %w", result.Group, result.Err))
		}
	}
	if err == nil {
		fmt.Fprintf(s.out, "Deletion of requested consumer groups ('%s') was successful.\n", terminal.Escape(strings.Join(names, "', '")))
	}
	return err
}

func (g *groupsTool) describe(s *session, name string, listed kadm.ListedGroup) error {
	if listed.Group == "" {
		return fmt.Errorf("consumer group '%s' does not exist", name)
	}
	described, err := admin.DescribeGroup(s.ctx, s.client, listed)
	if err != nil {
		return err
	}
	if len(described.Members) == 0 {
		fmt.Fprintf(s.errOut, "\nConsumer group '%s' has no active members.\n", terminal.Escape(name))
	}
	fmt.Fprintln(s.out)
	switch {
	case g.state:
		printTable(s.out, []int{15, 25, 20, 20, 0}, [][]string{
			{"GROUP", "COORDINATOR (ID)", "ASSIGNMENT-STRATEGY", "STATE", "#MEMBERS"},
			{name, fmt.Sprintf("%s  (%d)", addressOf(described.Broker), described.Broker.NodeID),
				cmp.Or(described.Assignor, "-"), described.State, fmt.Sprint(len(described.Members))},
		})
	case g.members:
		rows := [][]string{{"GROUP", "CONSUMER-ID", "HOST", "CLIENT-ID", "#PARTITIONS"}}
		for _, m := range described.Members {
			count := 0
			m.Assigned.Each(func(string, int32) { count++ })
			rows = append(rows, []string{name, m.ID, m.Host, m.ClientID, fmt.Sprint(count)})
		}
		printTable(s.out, []int{15, 15, 15, 15, 0}, rows)
	default:
		return printLag(s, described)
	}
	return nil
}

// printLag gives as LAG the difference of the two columns before it, as Kafka's tool does
// and scripts expect. Unlike klamm groups, it therefore counts markers and deleted records.
func printLag(s *session, group admin.Group) error {
	places, err := group.Places(s.ctx, s.client)
	if err != nil && len(places) == 0 {
		return err
	}
	rows := [][]string{{"GROUP", "TOPIC", "PARTITION", "CURRENT-OFFSET", "LOG-END-OFFSET", "LAG", "CONSUMER-ID", "HOST", "CLIENT-ID"}}
	for _, p := range places {
		var difference *int64
		if p.End != nil && p.Committed != nil {
			difference = new(*p.End - *p.Committed)
		}
		rows = append(rows, []string{
			group.Group, p.Topic, fmt.Sprint(p.Partition), terminal.Figure(p.Committed), terminal.Figure(p.End), terminal.Figure(difference),
			cmp.Or(p.Owner.ID, "-"), cmp.Or(p.Owner.Host, "-"), cmp.Or(p.Owner.ClientID, "-"),
		})
	}
	printTable(s.out, []int{15, 15, 10, 15, 15, 15, 15, 15, 0}, rows)
	return err
}
