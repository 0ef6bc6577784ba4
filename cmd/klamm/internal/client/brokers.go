package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/reassign"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/balance"
)

func newBrokersCommand() *cobra.Command {
	command := &cobra.Command{Use: "brokers", Aliases: []string{"broker"}, Short: "List, configure, balance and decommission brokers, and elect leaders", Args: needs(0, 0)}
	c := newCluster(command, "print JSON")
	command.RunE = c.run(listBrokers)
	command.AddCommand(
		&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List brokers, which is the default", Args: needs(0, 0), RunE: command.RunE},
		newBalanceCommand(c), newDecommissionCommand(c), newElectCommand(c), newBrokerConfigCommand(c))
	return command
}

// reassigner is for work that outlasts the session's timeout, which then bounds each request.
func (s *session) reassigner() reassign.Admin {
	return reassign.Admin{Client: s.client, Timeout: s.timeout, Note: s.note}
}

func parseBrokerID(text string) (int32, error) {
	id, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a broker's id; klamm brokers lists them", text)
	}
	return int32(id), nil
}

type brokerSummary struct {
	Broker     int32  `json:"broker"`
	Address    string `json:"address"`
	Rack       string `json:"rack"`
	State      string `json:"state"`
	Controller string `json:"controller"`
	balance.Load
	OutOfSync int    `json:"outOfSync"`
	FreeBytes *int64 `json:"freeBytes"`
}

// listBrokers shows what it can learn, since it is most needed when some of the cluster is down.
func listBrokers(s *session, _ []string) error {
	survey, err := s.reassigner().Describe(s.command.Context())
	if err != nil {
		return err
	}
	quorum, quorumErr := s.reassigner().Quorum(s.command.Context())
	loads, outOfSync := survey.Cluster.Loads(), map[int32]int{}
	for _, p := range survey.Cluster.Partitions {
		for _, id := range p.Replicas {
			if p.Leader < 0 || !slices.Contains(p.ISR, id) {
				outOfSync[id]++
			}
		}
	}
	summaries := []brokerSummary{}
	table := terminal.NewTable(">BROKER", "ADDRESS", "RACK", "STATE", "CONTROLLER", ">LEADERS", ">REPLICAS", ">OUT-OF-SYNC", ">BYTES", ">FREE")
	for _, id := range slices.Sorted(maps.Keys(loads)) {
		b := brokerSummary{Broker: id, State: "unregistered", Load: loads[id], OutOfSync: outOfSync[id]}
		if broker := survey.Broker(id); broker != nil {
			b.Address, b.Rack, b.State, b.FreeBytes = broker.Address, broker.Rack, "up", broker.FreeBytes
			if broker.Down {
				b.State = "down"
			} else if broker.Cordoned {
				b.State = "cordoned"
			}
		}
		if quorum.Leader == id {
			b.Controller = "active"
		} else if quorum.Voter(id) != nil {
			b.Controller = "voter"
		}
		summaries = append(summaries, b)
		table.Add(id, b.Address, b.Rack, b.State, b.Controller, b.Leaders, b.Replicas, b.OutOfSync, b.Bytes, terminal.Figure(b.FreeBytes))
	}
	return errors.Join(s.show(summaries, table), survey.Unmeasured, quorumErr)
}

func newElectCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{
		Use: "elect [TOPIC[:PARTITION,...]]...", Short: "Return leadership to each partition's first replica",
		Long: "Return leadership to the first replica of each partition, or of those that are named.\n" +
			"With --unclean, give a partition that has no leader one that is out of sync. The records that it lacks are lost.",
		Args: needs(0, -1), ValidArgsFunction: c.completeTopics(),
	}
	unclean := command.Flags().Bool("unclean", false, "elect a replica that is out of sync where there is no leader, which can lose records")
	all := command.Flags().Bool("all", false, "with --unclean, do so in every topic")
	command.RunE = c.run(func(s *session, args []string) error {
		how := kadm.ElectPreferredReplica
		if *unclean {
			how = kadm.ElectLiveReplica
		}
		switch {
		case *all && len(args) > 0:
			return errors.New("give either topics or --all")
		case *unclean && !*all && len(args) == 0:
			return errors.New("an unclean election can lose records, so name the topics, or pass --all")
		}
		partitions, err := admin.Partitions(s.ctx, s.admin, args)
		if err != nil {
			return err
		}
		elected, err := s.reassigner().Elect(command.Context(), how, partitions)
		if len(elected) == 0 && err != nil {
			return err
		} else if len(elected) == 0 {
			s.note("no partition needs an election")
			return s.show(elected)
		}
		table := terminal.NewTable("TOPIC", ">PARTITION", ">LEADER")
		for _, p := range elected {
			table.Add(p.Topic, p.Partition, p.Leader)
		}
		return errors.Join(s.show(elected, table), err)
	})
	return command
}
