package client

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/internal/admin"
)

type abortFlags struct {
	producerID int64
	topics     []string
	fence      bool
}

func newAbortCommand(c *cluster) *cobra.Command {
	var f abortFlags
	command := &cobra.Command{
		Use: "abort (ID | --producer-id N)", Short: "Abort a hanging transaction, or with --fence one that is still running",
		Long: "Abort a producer's transaction wherever it hangs. One that its coordinator still runs is refused, since a marker\n" +
			"in one partition would let the rest commit. --fence has the coordinator abort all of it, and shut its producer out.",
		Args: needs(0, 1), ValidArgsFunction: c.completeTransactions(), RunE: c.run(f.abort),
	}
	command.Flags().Int64Var(&f.producerID, "producer-id", -1, "the producer `N`, as klamm transactions hanging shows it")
	command.Flags().StringArrayVarP(&f.topics, "topic", "t", nil, "look only in `TOPIC[:PARTITION,...]`; may be repeated")
	command.Flags().BoolVar(&f.fence, "fence", false, "abort a running transaction, and fence its producer, which must then be restarted")
	command.MarkFlagsMutuallyExclusive("topic", "fence")
	_ = command.RegisterFlagCompletionFunc("topic", c.completeTopics()) // it fails only for a flag that does not exist
	return command
}

func (f *abortFlags) find(s *session, args []string) (kadm.DescribedTransaction, error) {
	if (len(args) == 1) == (f.producerID >= 0) {
		return kadm.DescribedTransaction{}, fmt.Errorf("usage: %s", s.command.UseLine())
	} else if len(args) == 1 {
		return admin.Transaction(s.ctx, s.admin, args[0])
	}
	return admin.TransactionOfProducer(s.ctx, s.admin, f.producerID)
}

func (f *abortFlags) abort(s *session, args []string) error {
	t, err := f.find(s, args)
	if err != nil {
		return err
	}
	if f.fence && t.State == "Ongoing" {
		return s.change("transaction", []string{t.TxnID}, func(string) (string, error) {
			return "its producer is fenced, and what it had not committed is aborted", admin.Fence(s.ctx, s.client, t)
		})
	}
	partitions, err := admin.Partitions(s.ctx, s.admin, f.topics)
	if err != nil {
		return err
	}
	hanging, incomplete := admin.HangingOf(s.ctx, s.client, t, partitions)
	if len(hanging) == 0 {
		return incomplete
	}
	var names []string
	byName := map[string]kadm.DescribedProducer{}
	for _, p := range hanging {
		name := fmt.Sprintf("%s-%d", p.Topic, p.Partition)
		names, byName[name] = append(names, name), p
	}
	return errors.Join(incomplete, s.change("partition", names, func(name string) (string, error) {
		p := byName[name]
		return fmt.Sprintf("aborted the transaction of producer %d from offset %d", p.ProducerID, p.CurrentTxnStartOffset), admin.AbortHanging(s.ctx, s.admin, p)
	}))
}
