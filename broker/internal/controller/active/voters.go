package active

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// These are the changes of the quorum that an operator asks for. A controller
// without a vote is a learner to Raft, and an observer to Kafka's tools. Each change
// first records the controller's status, so that one which is cut short by an
// election is not undone, and can be repeated.

// answerTime is how long a change waits for the controllers that it depends on to answer.
const answerTime = 3 * time.Second

// changeQuorum carries out a request that changes the quorum, one at a time. The response is nil for any other request.
func (t *term) changeQuorum(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	var response kmsg.Response
	var change func() error
	switch request := request.(type) {
	case *kmsg.AddRaftVoterRequest:
		response, change = kmsg.NewPtrAddRaftVoterResponse(), func() error { return t.addVoter(ctx, request) }
	case *kmsg.RemoveRaftVoterRequest:
		response, change = kmsg.NewPtrRemoveRaftVoterResponse(), func() error { return t.removeVoter(ctx, request) }
	case *kmsg.UnregisterControllerRequest:
		response, change = &kmsg.UnregisterControllerResponse{ErrorMessage: new("")}, func() error { return t.unregisterController(ctx, request.ControllerID) }
	default:
		return nil, nil
	}
	select {
	case t.quorumTurn <- struct{}{}:
		defer func() { <-t.quorumTurn }()
	case <-ctx.Done():
		return response, context.Cause(ctx)
	}
	// A leader that has been cut off must not judge by the members that it last knew.
	if err := t.Quorum.Verify(); err != nil {
		return response, deposedBy(err)
	}
	return response, change()
}

func (t *term) addVoter(ctx context.Context, request *kmsg.AddRaftVoterRequest) error {
	nodeID, directory := request.VoterID, protocol.UUID(request.VoterDirectoryID)
	if err := t.checkVoterKey(request.ClusterID, nodeID, directory); err != nil {
		return err
	}
	name := cmp.Or(t.Settings.Node().ControllerListener, "CONTROLLER")
	at := slices.IndexFunc(request.Listeners, func(l kmsg.AddRaftVoterRequestListener) bool { return strings.EqualFold(l.Name, name) })
	if at < 0 {
		return protocol.Errorf(kerr.InvalidRequest, "the request lacks an endpoint for the controllers' listener, %s", name)
	}
	if slices.ContainsFunc(t.Quorum.MembersOf(nodeID), isVoter) {
		return protocol.Errorf(kerr.DuplicateVoter, "node %d is a voter already; if that is its old disk, remove it first", nodeID)
	}

	member, found := t.findMember(nodeID, directory)
	committed := t.Quorum.CommitIndex()
	if !found || !t.awaitAnswers(ctx, []quorum.Member{member}, 1, committed) {
		return protocol.Errorf(kerr.RequestTimedOut, "no controller with node id %d and directory id %s is running and has caught up; "+
			"start it, and wait until kafka-metadata-quorum describe --replication shows it as an observer without lag", nodeID, directory)
	}
	// The others would dial this address after their next restart, and might find no majority.
	member.Address = net.JoinHostPort(request.Listeners[at].Host, strconv.Itoa(int(request.Listeners[at].Port)))
	if err := t.Probe(ctx, member); err != nil {
		return protocol.Errorf(kerr.RequestTimedOut, "controller %d cannot be reached at %.300q: %s", nodeID, member.Address, err.Error())
	}

	if err := t.setStatus(ctx, nodeID, directory, metadata.VoterAdded); err != nil {
		return err
	}
	member.Voter = true
	return t.changeMember(ctx, member, t.Quorum.Add, events.VoterAdded)
}

func (t *term) removeVoter(ctx context.Context, request *kmsg.RemoveRaftVoterRequest) error {
	nodeID, directory := request.VoterID, protocol.UUID(request.VoterDirectoryID)
	if err := t.checkVoterKey(request.ClusterID, nodeID, directory); err != nil {
		return err
	}
	member, _ := t.findMember(nodeID, directory)
	rest := slices.DeleteFunc(t.Quorum.Voters(), func(voter quorum.Member) bool { return voter.ID == member.ID })
	switch majority := len(rest)/2 + 1; {
	case !member.Voter:
		return protocol.Errorf(kerr.VoterNotFound, "no voter has node id %d and directory id %s; kafka-metadata-quorum describe --status lists them", nodeID, directory)
	case len(rest) == 0:
		return protocol.Errorf(kerr.VoterNotFound, "node %d is the last voter, which cannot be removed", nodeID)
	case !t.awaitAnswers(ctx, rest, majority, 0):
		return protocol.Errorf(kerr.InvalidRequest, "without node %d the quorum would need %d of its %d voters, and fewer answer; start those that are down, or remove them first",
			nodeID, majority, len(rest))
	}
	if member.ID == t.Quorum.Self().ID {
		// The node that forwarded the request repeats it to the successor, so the cluster is never without a leader.
		return cmp.Or(deposedBy(t.handOver(ctx)), errNotActive)
	}
	if err := t.setStatus(ctx, nodeID, directory, metadata.VoterRemoved); err != nil {
		return err
	}
	return t.changeMember(ctx, member, t.Quorum.Demote, events.VoterRemoved)
}

// unregisterController forgets a controller that has no vote. One that still runs
// is sent metadata until it stops, as in Kafka, where it would register again.
func (t *term) unregisterController(ctx context.Context, nodeID int32) error {
	members, status := t.Quorum.MembersOf(nodeID), t.Loader.Image().Voter(nodeID)
	switch votes := slices.ContainsFunc(members, isVoter); {
	case nodeID == t.NodeID:
		return protocol.Errorf(kerr.InvalidRequest, "node %d is the active controller; take its vote first, with kafka-metadata-quorum remove-controller", nodeID)
	case len(members) == 0 && status.Status != metadata.VoterRemoved:
		return protocol.Errorf(kerr.ControllerIDNotRegistered, "controller %d is not registered", nodeID)
	case votes && t.presenceOf(nodeID).Load().isRunningController():
		return nil
	case votes:
		return protocol.Errorf(kerr.InvalidRequest, "node %d still counts towards the majority; take its vote first, with kafka-metadata-quorum remove-controller", nodeID)
	case len(members) > 0:
		status.DirectoryID = members[0].DirectoryID()
	}
	if err := t.setStatus(ctx, nodeID, status.DirectoryID, metadata.VoterUnregistered); err != nil {
		return err
	}
	return t.removeIfRetired(ctx, nodeID)
}

func (t *term) checkVoterKey(clusterID *string, nodeID int32, directory protocol.UUID) error {
	switch own := t.Loader.Image().ClusterID(); {
	case clusterID != nil && *clusterID != own:
		return protocol.Errorf(kerr.InconsistentClusterID, "the request is for cluster %.40q, and this is %s", *clusterID, own)
	case nodeID < 0 || directory.IsZero():
		return protocol.Errorf(kerr.InvalidRequest, "a voter is named by its node id and its directory id")
	}
	return nil
}

func (t *term) findMember(nodeID int32, directory protocol.UUID) (quorum.Member, bool) {
	for _, member := range t.Quorum.MembersOf(nodeID) {
		if member.DirectoryID() == directory {
			return member, true
		}
	}
	return quorum.Member{}, false
}

// awaitAnswers reports whether enough of the members answer Raft from now on, with
// their logs at an index or past it. An open connection would show less: a frozen process keeps its own.
func (t *term) awaitAnswers(ctx context.Context, members []quorum.Member, enough int, index uint64) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	asked := time.Now()
	for backoff := (watch.Backoff{}); ; {
		t.Quorum.Redial()
		answered := 0
		for _, member := range members {
			if progress := t.Quorum.Progress(member); !progress.Heard.Before(asked) && progress.Index >= index {
				answered++
			}
		}
		if answered >= enough || !watch.Sleep(ctx, backoff.Next()) {
			return answered >= enough
		}
	}
}

func (t *term) setStatus(ctx context.Context, nodeID int32, directory protocol.UUID, status metadata.VoterStatus) error {
	_, err := t.change(ctx, func(controller.Controller) []metadata.Record {
		return []metadata.Record{&metadata.VoterRecord{NodeID: nodeID, DirectoryID: directory, Status: status}}
	})
	return err
}

func (t *term) changeMember(ctx context.Context, member quorum.Member, change func(quorum.Member) error, kind events.Kind) error {
	_, err := t.inTurn(ctx, func() error {
		if current, _ := t.findMember(member.NodeID(), member.DirectoryID()); current.ID != member.ID {
			return protocol.Errorf(kerr.RequestTimedOut, "controller %d has been replaced meanwhile; try again", member.NodeID())
		}
		return deposedBy(change(member))
	})
	if err == nil {
		t.recordMember(ctx, kind, member, "")
	}
	return err
}
