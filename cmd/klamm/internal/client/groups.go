package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

func newGroupsCommand() *cobra.Command {
	command := &cobra.Command{Use: "groups", Aliases: []string{"group"}, Short: "Show groups' lag and members, reset their offsets, and wait for them", Args: needs(0, 0)}
	c := newCluster(command, "print JSON")
	command.RunE = c.run(listGroups)
	command.AddCommand(newResetCommand(c), newWaitCommand(c), &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List groups, which is the default", Args: needs(0, 0), RunE: command.RunE,
	}, &cobra.Command{
		Use: "lag [GROUP...]", Aliases: []string{"describe"}, Short: "Show the committed offset, lag and owner of each partition",
		Args: needs(0, -1), ValidArgsFunction: c.completeGroups(), RunE: c.run(showLag),
	}, &cobra.Command{
		Use: "members [GROUP...]", Short: "Show members and their partitions",
		Args: needs(0, -1), ValidArgsFunction: c.completeGroups(), RunE: c.run(showMembers),
	}, &cobra.Command{
		Use: "delete GROUP...", Short: "Delete groups that have no members, with their offsets",
		Args: needs(1, -1), ValidArgsFunction: c.completeGroups(), RunE: c.run(deleteGroups),
	})
	return command
}

// eachGroup visits the named groups, or all if none is named. A group that
// cannot be asked about does not hide the others, and each has the whole timeout.
func (s *session) eachGroup(names []string, visit func(context.Context, admin.Group) error) error {
	listed, err := admin.ListGroups(s.ctx, s.admin)
	if len(names) == 0 {
		names = listed.Groups()
	} else if !slices.ContainsFunc(names, func(name string) bool { return listed[name].Group == "" }) {
		err = nil // any groups that are missing were not asked for
	}
	incomplete := err != nil
	for _, name := range names {
		var failure error = kerr.GroupIDNotFound
		if entry, exists := listed[name]; exists {
			failure = s.visitGroup(entry, visit)
		} else if incomplete {
			failure = errors.New("it is not among the groups that could be listed")
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("group %s: %w", name, failure))
		}
	}
	return err
}

func (s *session) visitGroup(listed kadm.ListedGroup, visit func(context.Context, admin.Group) error) error {
	ctx, cancel := context.WithTimeout(s.command.Context(), s.timeout)
	defer cancel()
	group, err := admin.DescribeGroup(ctx, s.client, listed)
	if err != nil {
		return err
	}
	return visit(ctx, group)
}

// lags returns a group's lags, and notes where they are only upper bounds.
func (s *session) lags(ctx context.Context, group admin.Group) ([]admin.Lag, error) {
	lags, err := group.Lags(ctx, s.client)
	if at := slices.IndexFunc(lags, func(l admin.Lag) bool { return l.Forbidden }); at >= 0 {
		s.note("Without Read on topic %s, the lag of group %s includes any transaction markers and aborted records.", lags[at].Topic, group.Group)
	}
	if slices.ContainsFunc(lags, func(l admin.Lag) bool { return l.Committed == nil && l.Count != nil && *l.Count > 0 }) {
		s.note("Where group %s has no commit, its lag counts from the start of the log. A member that began later has less.", group.Group)
	}
	return lags, err
}

// showSome shows what was learned before an error, unless that is nothing.
func showSome[T any](s *session, rows []T, table *terminal.Table, err error) error {
	if err != nil && len(rows) == 0 {
		return err
	}
	return cmp.Or(err, s.show(append([]T{}, rows...), table))
}

type groupSummary struct {
	Group   string   `json:"group"`
	Type    string   `json:"type"`
	State   string   `json:"state"`
	Members int      `json:"members"`
	Lag     *int64   `json:"lag"`
	Topics  []string `json:"topics"`
}

func listGroups(s *session, _ []string) error {
	var rows []groupSummary
	table := terminal.NewTable("GROUP", "TYPE", "STATE", ">MEMBERS", ">LAG", "TOPICS")
	err := s.eachGroup(nil, func(ctx context.Context, group admin.Group) error {
		places, err := s.lags(ctx, group)
		g := groupSummary{group.Group, string(admin.TypeOf(group.ListedGroup)), group.State, len(group.Members), nil, []string{}}
		for i, place := range places {
			if place.Count != nil && err == nil { // a sum of some partitions would pass for the whole
				g.Lag = cmp.Or(g.Lag, new(int64))
				*g.Lag += *place.Count
			}
			if i == 0 || places[i-1].Topic != place.Topic {
				g.Topics = append(g.Topics, place.Topic)
			}
		}
		rows = append(rows, g)
		table.Add(g.Group, g.Type, g.State, g.Members, terminal.Figure(g.Lag), strings.Join(g.Topics, ","))
		return err
	})
	return showSome(s, rows, table, err)
}

type partitionLag struct {
	Group     string `json:"group"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed *int64 `json:"committed"`
	End       *int64 `json:"end"`
	Lag       *int64 `json:"lag"`
	Member    string `json:"member"`
}

func showLag(s *session, names []string) error {
	var rows []partitionLag
	table := terminal.NewTable("GROUP", "TOPIC", ">PARTITION", ">COMMITTED", ">END", ">LAG", "MEMBER")
	err := s.eachGroup(names, func(ctx context.Context, group admin.Group) error {
		places, err := s.lags(ctx, group)
		for _, p := range places {
			rows = append(rows, partitionLag{group.Group, p.Topic, p.Partition, p.Committed, p.End, p.Count, p.Owner.ID})
			table.Add(group.Group, p.Topic, p.Partition, terminal.Figure(p.Committed), terminal.Figure(p.End), terminal.Figure(p.Count), p.Owner.ID)
		}
		return err
	})
	return showSome(s, rows, table, err)
}

type memberDetail struct {
	Group    string             `json:"group"`
	Member   string             `json:"member"`
	Instance string             `json:"instance"`
	Client   string             `json:"client"`
	Host     string             `json:"host"`
	Assigned map[string][]int32 `json:"assigned"`
}

func showMembers(s *session, names []string) error {
	var rows []memberDetail
	table := terminal.NewTable("GROUP", "MEMBER", "INSTANCE", "CLIENT", "HOST", "ASSIGNED")
	err := s.eachGroup(names, func(_ context.Context, group admin.Group) error {
		for _, member := range group.Members {
			m := memberDetail{group.Group, member.ID, *cmp.Or(member.InstanceID, new("")), member.ClientID, strings.TrimPrefix(member.Host, "/"), map[string][]int32{}}
			var assigned []string
			for _, topic := range member.Assigned.Sorted() {
				m.Assigned[topic.Topic] = topic.Partitions
				assigned = append(assigned, topic.Topic+":"+terminal.IDs(topic.Partitions))
			}
			rows = append(rows, m)
			table.Add(m.Group, m.Member, m.Instance, m.Client, m.Host, strings.Join(assigned, " "))
		}
		return nil
	})
	return showSome(s, rows, table, err)
}

func deleteGroups(s *session, names []string) error {
	return s.change("group", names, func(name string) (string, error) {
		_, err := s.admin.DeleteGroup(s.ctx, name)
		return "deleted", err
	})
}
