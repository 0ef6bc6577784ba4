package client

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

func newTransactionsCommand() *cobra.Command {
	command := &cobra.Command{Use: "transactions", Aliases: []string{"transaction", "txn"}, Short: "List and describe transactions, and find and abort hanging ones", Args: needs(0, 0)}
	c := newCluster(command, "print JSON")
	var open bool
	list := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List transactional ids, which is the default", Args: needs(0, 0)}
	for _, lister := range []*cobra.Command{command, list} {
		lister.Flags().BoolVar(&open, "open", false, "list only those with a transaction under way")
		lister.RunE = c.run(func(s *session, _ []string) error { return listTransactions(s, open) })
	}
	command.AddCommand(list, newAbortCommand(c), &cobra.Command{
		Use: "describe ID", Short: "Show a transaction, and where it begins in each of its partitions",
		Args: needs(1, 1), ValidArgsFunction: c.completeTransactions(), RunE: c.run(describeTransaction),
	}, &cobra.Command{
		Use: "hanging [TOPIC[:PARTITION,...]...]", Aliases: []string{"find-hanging"}, Short: "Find transactions that are open in a partition, and that no coordinator will end",
		Args: needs(0, -1), ValidArgsFunction: c.completeTopics(), RunE: c.run(listHanging),
	})
	return command
}

func summarizeTransactions(transactions ...kadm.DescribedTransaction) ([]admin.TransactionSummary, *terminal.Table) {
	summaries, table := []admin.TransactionSummary{}, terminal.NewTable("TRANSACTIONAL-ID", "STATE", ">PRODUCER", ">EPOCH", ">COORDINATOR", ">TIMEOUT", ">OPEN-FOR")
	for _, t := range transactions {
		summary, openFor := admin.SummarizeTransaction(t), ""
		if summary.OpenMs != nil {
			openFor = (time.Duration(*summary.OpenMs) * time.Millisecond).Round(time.Second).String()
		}
		summaries = append(summaries, summary)
		table.Add(t.TxnID, t.State, t.ProducerID, t.ProducerEpoch, t.Coordinator, time.Duration(t.TimeoutMillis)*time.Millisecond, openFor)
	}
	return summaries, table
}

func listTransactions(s *session, onlyOpen bool) error {
	list := admin.AllTransactions
	if onlyOpen {
		list = admin.RunningTransactions
	}
	transactions, err := list(s.ctx, s.admin)
	if err != nil && len(transactions) == 0 {
		return err
	}
	summaries, table := summarizeTransactions(transactions...)
	return cmp.Or(err, s.show(summaries, table))
}

func describeTransaction(s *session, args []string) error {
	t, err := admin.Transaction(s.ctx, s.admin, args[0])
	if err != nil {
		return err
	}
	type partition struct {
		Topic     string `json:"topic"`
		Partition int32  `json:"partition"`
		// StartOffset is null if the transaction has written nothing there, or the leader did not answer.
		StartOffset *int64 `json:"startOffset"`
	}
	var producers kadm.DescribedProducersTopics
	if len(t.Topics) > 0 {
		producers, err = s.admin.DescribeProducers(s.ctx, t.Topics)
	}
	failures := []error{err}
	partitions, partitionTable := []partition{}, terminal.NewTable("TOPIC", ">PARTITION", ">START-OFFSET")
	for _, topic := range t.Topics.Sorted() {
		for _, index := range topic.Partitions {
			p, described := partition{topic.Topic, index, nil}, producers[topic.Topic].Partitions[index]
			if producer, found := described.ActiveProducers[t.ProducerID]; found && producer.CurrentTxnStartOffset >= 0 {
				p.StartOffset = &producer.CurrentTxnStartOffset
			} else if described.Err != nil {
				failures = append(failures, fmt.Errorf("partition %s-%d: %w", p.Topic, index, described.Err))
			}
			partitions = append(partitions, p)
			partitionTable.Add(p.Topic, index, terminal.Figure(p.StartOffset))
		}
	}
	summaries, table := summarizeTransactions(t)
	return cmp.Or(admin.JoinFirst(failures), s.show(struct {
		admin.TransactionSummary
		Partitions []partition `json:"partitions"`
	}{summaries[0], partitions}, table, partitionTable))
}

func listHanging(s *session, args []string) error {
	partitions, err := admin.Partitions(s.ctx, s.admin, args)
	if err != nil {
		return err
	}
	hanging, err := admin.Hanging(s.ctx, s.client, partitions)
	if err != nil && len(hanging) == 0 {
		return err
	}
	table := terminal.NewTable("TOPIC", ">PARTITION", ">PRODUCER", ">EPOCH", ">START-OFFSET", "LAST-RECORD")
	for _, p := range hanging {
		table.Add(p.Topic, p.Partition, p.ProducerID, p.ProducerEpoch, p.CurrentTxnStartOffset, time.UnixMilli(p.LastTimestamp).UTC().Format(time.RFC3339))
	}
	if err = errors.Join(err, s.show(admin.SummarizeHanging(hanging), table)); len(hanging) > 0 {
		s.note("klamm transactions abort --producer-id PRODUCER ends one.")
	}
	return err
}

func (c *cluster) completeTransactions() cobra.CompletionFunc {
	return c.complete(func(s *session) ([]string, error) {
		listed, err := s.admin.ListTransactions(s.ctx, nil, nil)
		return listed.TransactionalIDs(), err
	})
}
