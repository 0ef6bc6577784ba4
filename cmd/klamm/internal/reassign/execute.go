package reassign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/balance"
	"github.com/klamm/klamm/internal/bytesize"
	"github.com/klamm/klamm/protocol"
)

const (
	// reordersPerBatch bounds a batch of moves that copy nothing.
	reordersPerBatch = 1000
	longestPoll      = time.Second
	progressInterval = 5 * time.Second
)

// Pace bounds what a plan's moves may cost the cluster.
type Pace struct {
	// BytesPerSecond is what each broker may send, and receive, for replicas that are catching up.
	BytesPerSecond int64
	// Batch is how many partitions are copied at a time.
	Batch int
}

// execution is one plan under way.
type execution struct {
	throttle
	// batch is what this run has asked for, and not yet seen the end of.
	batch []balance.Move
	// done and total count moves, and copied and toCopy their bytes.
	done, total    int
	copied, toCopy int64
}

// Execute waits for the reassignments under way, carries out a plan that was made from
// the survey, and elects leaders. If ctx ends first, it cancels the batch that it has begun.
// However it ends, it removes the throttle of this and earlier runs, unless copies still go on.
func (a Admin) Execute(ctx context.Context, survey Survey, plan balance.Plan, pace Pace) error {
	e := &execution{throttle: throttle{a, map[brokerKey]bool{}, map[[2]string]bool{}}}
	var topics []string
	for _, p := range survey.Cluster.Partitions {
		topics = append(topics, p.Topic)
	}
	topics = slices.Compact(topics)

	err := e.run(ctx, survey, plan, pace)
	afterwards := context.WithoutCancel(ctx)
	if err != nil && ctx.Err() != nil {
		a.Note("stopping; the partitions that have moved stay where they are")
		err = errors.Join(errors.New("interrupted; run the command again to go on"), e.alter(afterwards, e.batch, true))
	}
	return errors.Join(err, e.removeThrottle(afterwards, topics, slices.Concat(survey.UnderWay, e.batch)))
}

func (e *execution) run(ctx context.Context, survey Survey, plan balance.Plan, pace Pace) error {
	// A copy to a broker that is down would never end.
	begun := slices.DeleteFunc(slices.Clone(survey.UnderWay), func(move balance.Move) bool {
		return slices.ContainsFunc(move.Added(), func(id int32) bool { return !survey.isUp(id) })
	})
	var copies, reorders []balance.Move
	for _, move := range plan.Moves {
		if len(move.Added()) > 0 {
			copies = append(copies, move)
		} else {
			reorders = append(reorders, move)
		}
	}
	e.total, e.toCopy = len(begun)+len(plan.Moves), BytesToCopy(begun)+BytesToCopy(copies)

	if len(begun)+len(copies) > 0 {
		if err := e.setRates(ctx, pace.BytesPerSecond); err != nil {
			return err
		}
	}
	if len(begun) > 0 {
		e.Note("waiting for the reassignments that are under way: %d", len(begun))
		if err := e.setReplicas(ctx, topicsOf(begun), begun); err != nil {
			return err
		}
		if err := e.await(ctx, begun); err != nil {
			return err
		}
	}
	for _, batch := range slices.AppendSeq(slices.Collect(slices.Chunk(copies, pace.Batch)), slices.Chunk(reorders, reordersPerBatch)) {
		if err := e.move(ctx, batch); err != nil {
			return err
		}
	}
	var partitions kadm.TopicsSet
	for _, name := range plan.Elections {
		partitions.Add(name.Topic, name.Partition)
	}
	if len(partitions) == 0 {
		return nil
	}
	elected, err := e.Elect(ctx, kadm.ElectPreferredReplica, partitions)
	e.Note("preferred leaders elected: %d", len(elected))
	return err
}

// BytesToCopy returns what some moves send over the network.
func BytesToCopy(moves []balance.Move) (bytes int64) {
	for _, move := range moves {
		bytes += move.Bytes * int64(len(move.Added()))
	}
	return bytes
}

// topicsOf takes moves that are in order of topic.
func topicsOf(moves []balance.Move) (topics []string) {
	for _, move := range moves {
		topics = append(topics, move.Topic)
	}
	return slices.Compact(topics)
}

func (e *execution) move(ctx context.Context, batch []balance.Move) error {
	if err := e.checkUnchanged(ctx, batch); err != nil {
		return err
	}
	if len(batch[0].Added()) > 0 {
		if err := e.setReplicas(ctx, topicsOf(batch), batch); err != nil {
			return err
		}
	}
	// An interrupt waits for the answer, lest the cancellation overtake the request.
	e.batch = batch
	if err := cmp.Or(e.alter(context.WithoutCancel(ctx), batch, false), ctx.Err()); err != nil {
		return err
	}
	return e.await(ctx, batch)
}

// checkUnchanged keeps an old plan from undoing what somebody has done since.
func (e *execution) checkUnchanged(ctx context.Context, batch []balance.Move) error {
	underWay, err := e.underWay(ctx)
	if err != nil {
		return err
	}
	metadata, err := ask[*kmsg.MetadataResponse](ctx, e.Admin, metadataRequest(topicsOf(batch)))
	if err != nil {
		return err
	}
	moves := byName(batch)
	for name, p := range partitionsIn(metadata) {
		if other, found := underWay[name]; found {
			p.Replicas = other.To
		}
		if move, found := moves[name]; found && !slices.Equal(p.Replicas, move.From) {
			return fmt.Errorf("%s has been reassigned since the plan was made; run the command again", name)
		}
	}
	return nil
}

func byName(moves []balance.Move) map[protocol.TopicPartition]balance.Move {
	named := make(map[protocol.TopicPartition]balance.Move, len(moves))
	for _, move := range moves {
		named[move.TopicPartition] = move
	}
	return named
}

// alter begins some moves, or cancels them. A topic that has been deleted needs neither.
func (e *execution) alter(ctx context.Context, moves []balance.Move, cancel bool) error {
	var request kadm.AlterPartitionAssignmentsReq
	for _, move := range moves {
		if cancel {
			move.To = nil
		}
		request.Assign(move.Topic, move.Partition, move.To)
	}
	ctx, stop := context.WithTimeout(ctx, e.Timeout)
	defer stop()
	results, err := kadm.NewClient(e.Client).AlterPartitionAssignments(ctx, request)
	failures := []error{err}
	for _, result := range results.Sorted() {
		if result.Err != nil && !errors.Is(result.Err, kerr.UnknownTopicOrPartition) && !errors.Is(result.Err, kerr.NoReassignmentInProgress) {
			failures = append(failures, fmt.Errorf("reassigning %s-%d: %w", result.Topic, result.Partition, admin.Explained(result.Err, result.ErrMessage)))
		}
	}
	return admin.JoinFirst(failures)
}

// await returns once some moves have ended as they should, and the brokers show it.
func (e *execution) await(ctx context.Context, moves []balance.Move) error {
	reported := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPoll) {
		left, err := e.stillUnderWay(ctx, moves)
		if err != nil {
			return err
		}
		if len(left) == 0 {
			break
		}
		if time.Since(reported) >= progressInterval {
			reported = time.Now()
			e.report(len(moves)-len(left), BytesToCopy(moves)-BytesToCopy(left)+e.arrived(ctx, left))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	e.batch = nil

	named := byName(moves)
	var astray protocol.TopicPartition
	shown, err := e.awaitMetadata(ctx, topicsOf(moves), func(metadata *kmsg.MetadataResponse) bool {
		for name, p := range partitionsIn(metadata) {
			if move, found := named[name]; found && !slices.Equal(p.Replicas, move.To) {
				astray = name
				return false
			}
		}
		return true
	})
	if err != nil || !shown {
		return cmp.Or(err, fmt.Errorf("the reassignment of %s has been cancelled or replaced; run the command again", astray))
	}
	e.done, e.copied = e.done+len(moves), e.copied+BytesToCopy(moves)
	e.report(0, 0)
	return nil
}

func (e *execution) stillUnderWay(ctx context.Context, moves []balance.Move) ([]balance.Move, error) {
	underWay, err := e.underWay(ctx)
	return slices.DeleteFunc(slices.Clone(moves), func(move balance.Move) bool { return underWay[move.TopicPartition].To == nil }), err
}

func (e *execution) report(moreMoves int, moreBytes int64) {
	e.Note("reassigned %d of %d partitions; copied %s of %s", e.done+moreMoves, e.total, bytesize.Format(e.copied+moreBytes), bytesize.Format(e.toCopy))
}

// arrived returns how much of some moves their new replicas have. A broker that does not say counts as having nothing.
func (e *execution) arrived(ctx context.Context, moves []balance.Move) (bytes int64) {
	var partitions kadm.TopicsSet
	for _, move := range moves {
		partitions.Add(move.Topic, move.Partition)
	}
	ctx, cancel := context.WithTimeout(ctx, progressInterval)
	defer cancel()
	brokers, _ := kadm.NewClient(e.Client).DescribeAllLogDirs(ctx, partitions)
	for _, move := range moves {
		for _, id := range move.Added() {
			if log, found := brokers[id].LookupPartition(move.Topic, move.Partition); found {
				bytes += min(log.Size, move.Bytes)
			}
		}
	}
	return bytes
}

// removeThrottle leaves the throttle alone while any of some moves is under way, which would otherwise go on at full speed.
func (e *execution) removeThrottle(ctx context.Context, topics []string, moves []balance.Move) error {
	left, err := e.stillUnderWay(ctx, moves)
	if len(left) > 0 {
		e.Note("any throttle stays, since %d reassignments are still under way; klamm brokers balance --execute waits for them and removes it", len(left))
		return nil
	}
	if err == nil {
		err = errors.Join(e.setReplicas(ctx, topics, nil), e.setRates(ctx, 0))
	}
	if err != nil {
		return fmt.Errorf("a throttle may remain, which klamm brokers balance --execute removes: %w", err)
	}
	return nil
}
