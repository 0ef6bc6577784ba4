package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// IsRunning reports whether a coordinator has yet to end a transaction.
func IsRunning(t kadm.DescribedTransaction) bool {
	return t.State == "Ongoing" || strings.HasPrefix(t.State, "Prepare")
}

// Transaction returns what the coordinator has for a transactional id.
func Transaction(ctx context.Context, client *kadm.Client, id string) (kadm.DescribedTransaction, error) {
	described, err := client.DescribeTransactions(ctx, id)
	if err == nil {
		var t kadm.DescribedTransaction
		if t, err = described.On(id, nil); err == nil && t.Err == nil {
			return t, nil
		}
		err = cmp.Or(err, t.Err)
	}
	return kadm.DescribedTransaction{}, fmt.Errorf("transactional id %.300s: %w", id, err)
}

// TransactionOfProducer returns what a coordinator has. For a producer that none knows, that is only its id.
func TransactionOfProducer(ctx context.Context, client *kadm.Client, producerID int64) (kadm.DescribedTransaction, error) {
	found, err := describeListed(ctx, client, []int64{producerID}, nil)
	if len(found) == 0 {
		return kadm.DescribedTransaction{ProducerID: producerID}, err
	}
	return found[0], err
}

// RunningTransactions returns those that a coordinator has yet to end. After an error it still returns what was learned.
func RunningTransactions(ctx context.Context, client *kadm.Client) ([]kadm.DescribedTransaction, error) {
	found, err := describeListed(ctx, client, nil, []string{"Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"})
	return slices.DeleteFunc(found, func(t kadm.DescribedTransaction) bool { return !IsRunning(t) }), err
}

// AllTransactions is [RunningTransactions] with every other transactional id too.
func AllTransactions(ctx context.Context, client *kadm.Client) ([]kadm.DescribedTransaction, error) {
	return describeListed(ctx, client, nil, nil)
}

func describeListed(ctx context.Context, client *kadm.Client, producerIDs []int64, states []string) (found []kadm.DescribedTransaction, err error) {
	listed, err := client.ListTransactions(ctx, producerIDs, states)
	if len(listed) == 0 {
		return nil, err
	}
	described, failure := client.DescribeTransactions(ctx, listed.TransactionalIDs()...)
	failures := []error{err, failure}
	for _, t := range described.Sorted() {
		if t.Err == nil {
			found = append(found, t)
		} else if !errors.Is(t.Err, kerr.TransactionalIDNotFound) { // it has expired since the listing
			failures = append(failures, t.Err)
		}
	}
	return found, joinDistinct(failures)
}

// Hanging returns the transactions that are open in some partitions, or with none named in any,
// and that no coordinator will end. If it could not ask some partitions, it returns an error too.
func Hanging(ctx context.Context, client *kgo.Client, partitions kadm.TopicsSet) ([]kadm.DescribedProducer, error) {
	admin := kadm.NewClient(client)
	if len(partitions) == 0 {
		topics, err := admin.ListTopicsWithInternal(ctx)
		if err != nil {
			return nil, err
		}
		partitions = topics.TopicsSet()
	}
	open, incomplete := openTransactions(ctx, admin, partitions)
	if len(open) == 0 {
		return nil, incomplete
	}
	var producerIDs []int64
	for _, p := range open {
		producerIDs = append(producerIDs, p.ProducerID)
	}
	slices.Sort(producerIDs)
	transactions, err := describeListed(ctx, admin, slices.Compact(producerIDs), nil)
	if err != nil {
		return nil, fmt.Errorf("asking the coordinators: %w", err)
	}
	known := map[int64]kadm.DescribedTransaction{}
	for _, t := range transactions {
		known[t.ProducerID] = t
	}

	type opening struct {
		topic                   string
		partition               int32
		producerID, startOffset int64
	}
	suspects, anyUnknown := map[opening]bool{}, false
	var suspectPartitions kadm.TopicsSet
	for _, p := range open {
		t, isKnown := known[p.ProducerID]
		if IsRunning(t) && (t.State != "Ongoing" || t.Topics.Lookup(p.Topic, p.Partition)) {
			continue
		}
		suspects[opening{p.Topic, p.Partition, p.ProducerID, p.CurrentTxnStartOffset}], anyUnknown = true, anyUnknown || !isKnown
		suspectPartitions.Add(p.Topic, p.Partition)
	}
	if anyUnknown {
		if err := checkAllTransactionsAreListed(ctx, client); err != nil {
			return nil, fmt.Errorf("cannot tell whether a coordinator still runs an open transaction: %w", err)
		}
	}
	// A coordinator writes its markers before it lets a transaction go. So one that ended in
	// good order between the two questions above is no longer open now.
	open, err = openTransactions(ctx, admin, suspectPartitions)
	return slices.DeleteFunc(open, func(p kadm.DescribedProducer) bool {
		return !suspects[opening{p.Topic, p.Partition, p.ProducerID, p.CurrentTxnStartOffset}]
	}), cmp.Or(incomplete, err)
}

func openTransactions(ctx context.Context, client *kadm.Client, partitions kadm.TopicsSet) ([]kadm.DescribedProducer, error) {
	if len(partitions) == 0 { // which kadm would take for all
		return nil, nil
	}
	described, err := client.DescribeProducers(ctx, partitions)
	var failures []error
	for _, p := range described.SortedPartitions() {
		if p.Err != nil {
			failures = append(failures, fmt.Errorf("partition %s-%d: %w", p.Topic, p.Partition, p.Err))
		}
	}
	open := slices.DeleteFunc(described.SortedProducers(), func(p kadm.DescribedProducer) bool { return p.CurrentTxnStartOffset < 0 })
	return open, errors.Join(err, JoinFirst(failures))
}

// checkAllTransactionsAreListed rules out the two ways in which ListTransactions leaves one
// out without a word: its coordinator is offline, or the ACLs hide its id from us.
func checkAllTransactionsAreListed(ctx context.Context, client *kgo.Client) error {
	admin := kadm.NewClient(client)
	log, err := Topic(ctx, admin, "__transaction_state")
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	} else if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return Explained(err, "that needs Describe on topic __transaction_state")
	} else if err != nil {
		return err
	}
	for _, p := range log.Partitions {
		if p.Leader < 0 {
			return fmt.Errorf("partition %s-%d has no leader", p.Topic, p.Partition)
		}
	}
	acls, err := ListACLs(ctx, client)
	if errors.Is(err, kerr.SecurityDisabled) {
		return nil
	} else if err != nil {
		return err
	}
	// Every id is judged like one of these: an id that no ACL names, or one that an ACL does.
	unnamed := rand.Text()
	samples := []string{unnamed}
	for _, acl := range acls {
		if acl.Type == kmsg.ACLResourceTypeTransactionalId && acl.Pattern == kmsg.ACLResourcePatternTypePrefixed {
			samples = append(samples, acl.Name+unnamed)
		} else if acl.Type == kmsg.ACLResourceTypeTransactionalId {
			samples = append(samples, acl.Name)
		}
	}
	err = admin.FindTxnCoordinators(ctx, slices.Compact(samples)...).Error()
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return Explained(err, "that needs Describe on every transactional id")
	}
	return err
}
