package client

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// progressInterval spaces the lines that say what a promotion waits for.
const progressInterval = 2 * time.Second

func newMirrorPromoteCommand(c *cluster) *cobra.Command {
	request := mirroradmin.Request{Action: mirroradmin.Promote}
	command := &cobra.Command{
		Use:   "promote NAME",
		Short: "Finish copying, and open the topics for writing",
		Long: "Wait until all that the source has is copied, take the groups' last offsets, abort the transactions that are left open,\n" +
			"and open the topics for writing. Stop the applications in the source first. If this is interrupted, run it again.",
		Example: "  klamm mirror promote old\n  klamm mirror promote old --topic 'orders-.*'\n  klamm mirror promote old --force",
		Args:    needs(1, 1),
	}
	command.Flags().StringArrayVar(&request.Topics, "topic", nil, "promote only the topics whose whole names match `REGEXP`; may be repeated")
	command.Flags().BoolVar(&request.Force, "force", false, "open the topics with what they have, for a source that is gone or a topic that has stopped")
	command.RunE = c.onMirrors(func(m mirrors, args []string) error { return m.promote(request, args[0]) })
	return command
}

func newMirrorDeleteCommand(c *cluster) *cobra.Command {
	request := mirroradmin.Request{Action: mirroradmin.Delete}
	command := &cobra.Command{
		Use:   "delete NAME",
		Short: "Remove a mirror, and keep its topics as ordinary ones",
		Long: "Remove a mirror and its credentials. No record is deleted: topics that are not promoted yet are opened for writing\n" +
			"with what they have. If transactions write to them, they are first copied up to a point that splits none.\n" +
			"To move applications here, run klamm mirror promote first.",
		Args: needs(1, 1),
	}
	command.Flags().BoolVar(&request.Force, "force", false, "do not wait, even if that leaves half of a transaction; for copies that are to be deleted")
	command.RunE = c.onMirrors(func(m mirrors, args []string) error { return m.promote(request, args[0]) })
	return command
}

func (m mirrors) promote(request mirroradmin.Request, name string) error {
	request.Name, request.Attempt = name, protocol.NewUUID()
	var said time.Time
	for {
		response, err := m.ask(&request)
		if _, refused := errors.AsType[*kerr.Error](err); refused {
			return err
		} else if err != nil {
			// The cause is not wrapped, since the usual advice for a broken connection would mislead.
			return fmt.Errorf("interrupted: %w\nklamm mirror status %s shows which topics are promoted, and this command can be run again", errors.New(err.Error()), name)
		}
		p := response.Promotion
		if p.Done {
			return m.showPromoted(request, p)
		}
		if time.Since(said) < progressInterval || p.Remaining == 0 && p.Waiting == "" {
			continue
		}
		if said.IsZero() && request.Action == mirroradmin.Delete && !request.Force {
			m.note("The topics stay, so the copy must not end inside a transaction. If you are going to delete them, --force does not wait for that.")
		}
		if said = time.Now(); p.Remaining > 0 {
			m.note("Copying: %d record(s) to go.", p.Remaining)
		}
		if p.Waiting != "" {
			m.note("Waiting: %s.", p.Waiting)
		}
	}
}

func (m mirrors) showPromoted(request mirroradmin.Request, p mirroradmin.Promotion) error {
	table := terminal.NewTable("TOPIC", ">NOT COPIED", ">ABORTED")
	var written []string
	aborted := 0
	for _, topic := range p.Topics {
		table.Add(topic.Name, terminal.Figure(topic.Behind), topic.Aborted)
		if aborted += topic.Aborted; topic.StillWritten {
			written = append(written, topic.Name)
		}
	}
	tables := leftTable(p.LeftTopics, p.LeftGroups)
	if len(p.Topics) > 0 {
		tables = append([]*terminal.Table{table}, tables...)
	}
	if err := m.show(p, tables...); err != nil {
		return err
	}
	switch deleted := request.Action == mirroradmin.Delete; {
	case deleted && len(p.Topics) > 0:
		m.note("Mirror %s is deleted. Its %d topic(s) stay with what was copied, and are open for writing; klamm topics delete removes them.", request.Name, len(p.Topics))
	case deleted:
		m.note("Mirror %s is deleted.", request.Name)
	case len(p.Topics) == 0:
		m.note("No topic was left to promote.")
	default:
		m.note("%d topic(s) are promoted, and open for writing.", len(p.Topics))
	}
	if p.SourceTrouble != "" {
		m.note("warning: the source may have more than is shown, and the groups may have older offsets here: %s", p.SourceTrouble)
	}
	if len(written) > 0 {
		m.note("warning: the source is still being written, and what arrives there from now on is not copied: %s", strings.Join(written, ", "))
	}
	if len(p.ActiveGroups) > 0 {
		m.note("warning: these groups are still active in the source, and will repeat here what they do there from now on: %s", strings.Join(p.ActiveGroups, ", "))
	}
	if aborted > 0 && (request.Force || p.SourceTrouble != "") {
		m.note("warning: open transactions were aborted without asking the source, which may have committed them; other partitions may then have their records")
	} else if aborted > 0 {
		m.note("Transactions that were open in the source are aborted here.")
	}
	return nil
}
