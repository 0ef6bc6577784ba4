package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/reassign"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/balance"
	"github.com/klamm/klamm/internal/bytesize"
)

const (
	megabyte = 1e6
	// maxThrottle is in megabytes a second, and beyond any network.
	maxThrottle = 1e6
	// movesShown bounds the table of a plan. Its JSON has every move.
	movesShown = 50
)

// paceFlags adds the flags that bound the cost of moves, and returns what reads them.
func paceFlags(command *cobra.Command) func() (reassign.Pace, error) {
	throttle := command.Flags().Float64("throttle", 50, "how many `MEGABYTES` a second each broker may send, and receive, for the moves")
	batch := command.Flags().Int("batch", 50, "how many `PARTITIONS` are copied at a time")
	return func() (reassign.Pace, error) {
		// So written, the test also refuses NaN.
		if valid := *throttle >= reassign.MinRate/megabyte && *throttle <= maxThrottle; !valid {
			return reassign.Pace{}, fmt.Errorf("--throttle is in megabytes a second, from %g to %.0f", reassign.MinRate/megabyte, maxThrottle)
		}
		if *batch < 1 {
			return reassign.Pace{}, errors.New("--batch must be at least 1")
		}
		return reassign.Pace{BytesPerSecond: int64(*throttle * megabyte), Batch: *batch}, nil
	}
}

func newBalanceCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{
		Use: "balance", Short: "Plan the moves that even out replicas, leaders and bytes, and carry them out",
		Long: "Show the moves that spread partitions over racks and even out replicas, leaders and bytes.\n" +
			"With --execute, carry them out in batches under a throttle. That can be interrupted and run again.",
		Args: needs(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
	}
	execute := command.Flags().Bool("execute", false, "carry the plan out")
	readPace := paceFlags(command)
	command.RunE = c.run(func(s *session, _ []string) error {
		pace, err := readPace()
		if err != nil {
			return err
		}
		survey, err := s.reassigner().Survey(command.Context())
		if err != nil {
			return err
		}
		plan, err := survey.Balance()
		if err != nil {
			return err
		}
		if err := s.showPlan(survey, plan, pace); err != nil {
			return err
		}
		if *execute {
			err = s.reassigner().Execute(command.Context(), survey, plan, pace)
		} else if !plan.Empty() || len(survey.UnderWay) > 0 {
			s.note("nothing has been changed; --execute carries the plan out")
			return nil
		}
		if err == nil {
			s.note("the cluster is balanced")
		}
		return err
	})
	return command
}

func newDecommissionCommand(c *cluster) *cobra.Command {
	command := &cobra.Command{
		Use: "decommission ID", Short: "Empty a broker and remove it from the cluster",
		Long: "Cordon a broker, move its replicas to the others under a throttle, take its vote if it is a controller,\n" +
			"and unregister it. The broker may be running or dead. This can be interrupted and run again.",
		Args: needs(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	dryRun := command.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	acceptFewer := command.Flags().Bool("accept-fewer-voters", false, "go on although the remaining controllers would survive fewer failures")
	readPace := paceFlags(command)
	command.RunE = c.run(func(s *session, args []string) error {
		id, idErr := parseBrokerID(args[0])
		pace, err := readPace()
		if err := errors.Join(idErr, err); err != nil {
			return err
		}
		removal, err := s.reassigner().PlanRemoval(command.Context(), id, *acceptFewer)
		if err != nil {
			return err
		}
		if err := s.showPlan(removal.Survey, removal.Plan, pace); err != nil {
			return err
		}
		switch {
		case removal.Absent():
			s.note("broker %d is not in the cluster, so there is nothing to do", id)
		case *dryRun:
			s.note("nothing has been changed")
		default:
			if err := s.reassigner().Remove(command.Context(), removal, pace); err != nil {
				return err
			}
			s.note("broker %d has been removed; stop its process, if it still runs", id)
		}
		return nil
	})
	return command
}

type planJSON struct {
	Brokers     []loadJSON `json:"brokers"`
	Moves       []moveJSON `json:"moves"`
	UnderWay    int        `json:"underWay"`
	Elections   int        `json:"elections"`
	BytesToCopy int64      `json:"bytesToCopy"`
}

type loadJSON struct {
	Broker int32        `json:"broker"`
	Before balance.Load `json:"before"`
	After  balance.Load `json:"after"`
}

type moveJSON struct {
	Topic       string  `json:"topic"`
	Partition   int32   `json:"partition"`
	From        []int32 `json:"from"`
	To          []int32 `json:"to"`
	BytesToCopy int64   `json:"bytesToCopy"`
}

func (s *session) showPlan(survey reassign.Survey, plan balance.Plan, pace reassign.Pace) error {
	shown := planJSON{[]loadJSON{}, []moveJSON{}, len(survey.UnderWay), len(plan.Elections), reassign.BytesToCopy(plan.Moves)}
	brokers := terminal.NewTable(">BROKER", ">LEADERS", ">AFTER", ">REPLICAS", ">AFTER", ">BYTES", ">AFTER")
	for _, id := range slices.Sorted(maps.Keys(plan.Before)) {
		before, after := plan.Before[id], plan.After[id]
		shown.Brokers = append(shown.Brokers, loadJSON{id, before, after})
		brokers.Add(id, before.Leaders, after.Leaders, before.Replicas, after.Replicas, before.Bytes, after.Bytes)
	}
	moves, copies, received := terminal.NewTable("TOPIC", ">PARTITION", "FROM", "TO", ">COPIES"), 0, map[int32]int64{}
	var busiest int64
	for i, move := range plan.Moves {
		bytes := reassign.BytesToCopy(plan.Moves[i : i+1])
		shown.Moves = append(shown.Moves, moveJSON{move.Topic, move.Partition, move.From, move.To, bytes})
		if i < movesShown {
			moves.Add(move.Topic, move.Partition, terminal.IDs(move.From), terminal.IDs(move.To), bytes)
		}
		for _, id := range move.Added() {
			copies, received[id] = copies+1, received[id]+move.Bytes
			busiest = max(busiest, received[id])
		}
	}
	tables := []*terminal.Table{brokers}
	if len(plan.Moves) > 0 {
		tables = append(tables, moves)
	}
	if err := s.show(shown, tables...); err != nil {
		return err
	}

	if more := len(plan.Moves) - movesShown; more > 0 && !s.json {
		s.note("and %d more, which --json lists", more)
	}
	if len(survey.UnderWay) > 0 {
		s.note("reassignments under way, which the plan counts as done: %d", len(survey.UnderWay))
	}
	if !plan.Empty() {
		s.note("replicas to copy: %d, with %s; leaders to elect: %d", copies, bytesize.Format(shown.BytesToCopy), len(plan.Elections))
	}
	if seconds := busiest / pace.BytesPerSecond; seconds > 0 {
		s.note("at %s a second, that takes at least %v", bytesize.Format(pace.BytesPerSecond), time.Duration(seconds)*time.Second)
	}
	if plan.RacksLost > 0 {
		s.note("warning: %d partitions will be on fewer racks, since no other broker of the rack can take them", plan.RacksLost)
	}
	return nil
}
