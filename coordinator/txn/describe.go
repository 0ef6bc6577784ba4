package txn

import (
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Describe returns the state of a transactional id.
func (s *State) Describe(id string) (kmsg.DescribeTransactionsResponseTransactionState, error) {
	described := kmsg.NewDescribeTransactionsResponseTransactionState()
	t := s.ids[id]
	if t == nil {
		return described, protocol.Errorf(kerr.TransactionalIDNotFound, "there is no transactional id %q", id)
	}
	described.TransactionalID, described.State = id, t.status.String()
	described.TimeoutMillis, described.StartTimestamp = t.timeoutMs, t.startedMs
	described.ProducerID, described.ProducerEpoch = t.ID, t.Epoch
	for _, topic := range t.topics() {
		described.Topics = append(described.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic(topic))
	}
	return described, nil
}

// Filter selects what ListTransactions shows.
type Filter struct {
	request *kmsg.ListTransactionsRequest
	pattern *regexp.Regexp
}

// NewFilter returns a request's filter, and the states in it that do not exist.
func NewFilter(request *kmsg.ListTransactionsRequest) (filter Filter, unknownStates []string, err error) {
	filter.request = request
	for _, name := range request.StateFilters {
		if state, err := kmsg.ParseTransactionState(name); (err != nil || state.String() != name) && !slices.Contains(unknownStates, name) {
			unknownStates = append(unknownStates, name)
		}
	}
	if pattern := request.TransactionalIDPattern; pattern != nil && *pattern != "" {
		if _, err = regexp.Compile(*pattern); err == nil {
			filter.pattern, err = regexp.Compile(`^(?:` + *pattern + `)$`)
		}
		if err != nil {
			return filter, nil, protocol.Errorf(kerr.InvalidRegularExpression, "the pattern for transactional ids is not valid: %s", err.Error())
		}
	}
	return filter, unknownStates, nil
}

func (f Filter) accepts(t *transaction, nowMs int64) bool {
	r := f.request
	return (len(r.ProducerIDFilters) == 0 || slices.Contains(r.ProducerIDFilters, t.ID)) &&
		(len(r.StateFilters) == 0 || slices.Contains(r.StateFilters, t.status.String())) &&
		(r.DurationFilterMillis < 0 || nowMs-t.startedMs > r.DurationFilterMillis) &&
		(f.pattern == nil || f.pattern.MatchString(t.id))
}

// List appends the ids that pass a filter.
func (s *State) List(listed []kmsg.ListTransactionsResponseTransactionState, filter Filter) []kmsg.ListTransactionsResponseTransactionState {
	now := nowMs()
	for id, t := range s.ids {
		if filter.accepts(t, now) {
			listed = append(listed, kmsg.ListTransactionsResponseTransactionState{TransactionalID: id, ProducerID: t.ID, TransactionState: t.status.String()})
		}
	}
	return listed
}
