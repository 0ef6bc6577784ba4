package reassign

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// silenceMillis is how long a voter may have been silent, and still count as running.
const silenceMillis = 5000

// Quorum is the controllers as their leader sees them.
type Quorum struct {
	Leader int32
	Voters []Voter
}

// Voter is a controller with a vote.
type Voter struct {
	ID      int32
	Running bool
	// directory is zero in a quorum of Kafka's that cannot be changed while it runs.
	directory [16]byte
}

// Voter returns a node's vote, or nil.
func (q Quorum) Voter(id int32) *Voter {
	if at := slices.IndexFunc(q.Voters, func(v Voter) bool { return v.ID == id }); at >= 0 {
		return &q.Voters[at]
	}
	return nil
}

// Quorum asks the active controller.
func (a Admin) Quorum(ctx context.Context) (q Quorum, err error) {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}}
	response, err := ask[*kmsg.DescribeQuorumResponse](ctx, a, request)
	if err == nil {
		err = refusal(response.ErrorCode, response.ErrorMessage)
	}
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errors.New("the answer has no quorum")
	}
	if err == nil {
		err = refusal(response.Topics[0].Partitions[0].ErrorCode, response.Topics[0].Partitions[0].ErrorMessage)
	}
	if err != nil {
		return Quorum{Leader: -1}, fmt.Errorf("describing the controllers: %w", err)
	}
	log, now := response.Topics[0].Partitions[0], int64(0)
	for _, voter := range log.CurrentVoters {
		now = max(now, voter.LastFetchTimestamp) // the leader's clock
	}
	for _, voter := range log.CurrentVoters {
		running := voter.ReplicaID == log.LeaderID || now-voter.LastFetchTimestamp < silenceMillis
		q.Voters = append(q.Voters, Voter{voter.ReplicaID, running, voter.ReplicaDirectoryID})
	}
	q.Leader = log.LeaderID
	return q, nil
}

// checkRemoval says whether the quorum can do without a node's vote.
func (q Quorum) checkRemoval(id int32, survey Survey, acceptFewer bool) error {
	leaving := q.Voter(id)
	if leaving == nil {
		return nil
	}
	if leaving.directory == [16]byte{} {
		return fmt.Errorf("node %d is a voter of a static quorum, which cannot be changed while it runs\nraise kraft.version to 1 first, with kafka-features upgrade", id)
	}
	var running, othersRunning int
	for _, voter := range q.Voters {
		if broker := survey.Broker(voter.ID); voter.Running && (broker == nil || !broker.Down) {
			if running++; voter.ID != id {
				othersRunning++
			}
		}
	}
	// spare returns how many more of some voters can fail before the majority is gone.
	spare := func(running, voters int) int { return running - (voters/2 + 1) }
	voters := len(q.Voters)
	switch {
	case voters == 1:
		return fmt.Errorf("node %d is the only voter among the controllers; add another first", id)
	case spare(othersRunning, voters-1) < 0:
		return fmt.Errorf("without node %d only %d of %d voters would be running, which is no majority; start the others first", id, othersRunning, voters-1)
	case !acceptFewer && (spare(voters-1, voters-1) < spare(voters, voters) || spare(othersRunning, voters-1) < spare(running, voters)):
		return fmt.Errorf("node %d is one of %d voters among the controllers, and the other %d would survive fewer failures\nadd a controller first, or pass --accept-fewer-voters", id, voters, voters-1)
	}
	return nil
}

// removeController takes a node's vote, if it has one, and has the quorum forget it.
func (a Admin) removeController(ctx context.Context, id int32, quorum Quorum) error {
	if voter := quorum.Voter(id); voter != nil {
		request := kmsg.NewPtrRemoveRaftVoterRequest()
		request.VoterID, request.VoterDirectoryID = id, voter.directory
		response, err := ask[*kmsg.RemoveRaftVoterResponse](ctx, a, request)
		if err == nil {
			err = refusal(response.ErrorCode, response.ErrorMessage)
		}
		if err != nil {
			return fmt.Errorf("taking the vote of node %d: %w", id, err)
		}
		a.Note("node %d no longer votes", id)
	}
	request := &kmsg.UnregisterControllerRequest{ControllerID: id}
	versions, err := ask[*kmsg.ApiVersionsResponse](ctx, a, &kmsg.ApiVersionsRequest{ClientSoftwareName: "klamm", ClientSoftwareVersion: "1"})
	if err != nil || !slices.ContainsFunc(versions.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == request.Key() }) {
		return err // older releases of Kafka never forget a controller
	}
	response, err := ask[*kmsg.UnregisterControllerResponse](ctx, a, request)
	if err == nil {
		err = refusal(response.ErrorCode, response.ErrorMessage)
	}
	if err != nil && !errors.Is(err, kerr.ControllerIDNotRegistered) && !errors.Is(err, kerr.UnsupportedVersion) {
		return fmt.Errorf("unregistering controller %d: %w", id, err)
	}
	return nil
}
