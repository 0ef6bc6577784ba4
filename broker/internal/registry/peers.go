package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// peerTimeout bounds a question that the other broker answers at once.
const peerTimeout = 10 * time.Second

// question is what one broker's registry asks another's, or its own. It asks one thing.
type question struct {
	// Leadership is what the sender believes, for End and Read.
	Leadership leadership
	// End asks where the committed log ends.
	End bool `json:",omitempty"`
	// Read asks for the committed batches from a cursor on.
	Read *cursor `json:",omitempty"`
	// Change asks the leader to make one.
	Change *forwarded `json:",omitempty"`
	// MembersOf asks a group's coordinator how many members it has.
	MembersOf *string `json:",omitempty"`
}

// forwarded is a change, with who has asked for it.
type forwarded struct {
	Change          catalog.Change
	Principal, Host string
	Actor           events.Actor
}

type answer struct {
	// Position is the end of the committed log, or of a change's records.
	Position position
	// Cursor is where to read on after batches. With Reload, the follower must start again instead.
	Cursor  cursor
	Reload  bool
	batches []byte

	Result  catalog.Result
	Members int

	// These stand for an error: a refusal, or a failure that is worth another try.
	Refusal   *catalog.Error `json:",omitempty"`
	Failure   string         `json:",omitempty"`
	Uncertain bool           `json:",omitempty"`
}

var errNoAnswer = errors.New("no answer")

// uncertain is another broker's error that wrapped errUncertain.
type uncertain string

func (u uncertain) Error() string { return string(u) }
func (uncertain) Unwrap() error   { return errUncertain }

func (r *Registry) ask(ctx context.Context, brokerID int32, q question) (answer, error) {
	switch brokerID {
	case r.options.NodeID:
		return r.answer(ctx, q)
	case metadata.NoLeader:
		return answer{}, errNoLeader
	}
	encoded, err := json.Marshal(q)
	if err != nil {
		return answer{}, err
	}
	reply, err := r.options.Peers.Request(ctx, brokerID, &peer.RegistryRequest{Question: encoded})
	if err != nil {
		return answer{}, fmt.Errorf("%w from broker %d: %w", errNoAnswer, brokerID, err)
	}
	response := reply.(*peer.RegistryResponse)
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return answer{}, fmt.Errorf("asking broker %d: %w", brokerID, err)
	}
	a := answer{batches: response.Batches}
	switch err := json.Unmarshal(response.Answer, &a); {
	case err != nil:
		return a, fmt.Errorf("%w that can be read from broker %d: %w", errNoAnswer, brokerID, err)
	case a.Refusal != nil:
		return a, a.Refusal
	case a.Uncertain:
		return a, uncertain(a.Failure)
	case a.Failure != "":
		return a, errors.New(a.Failure)
	}
	return a, nil
}

// Answer serves another broker's request.
func (r *Registry) Answer(ctx context.Context, request *peer.RegistryRequest) (*peer.RegistryResponse, error) {
	var q question
	if err := json.Unmarshal(request.Question, &q); err != nil {
		return nil, fmt.Errorf("%w: %w", kerr.InvalidRequest, err)
	}
	a, err := r.answer(ctx, q)
	if err != nil {
		a = answer{Failure: err.Error(), Uncertain: errors.Is(err, errUncertain)}
		a.Refusal, _ = errors.AsType[*catalog.Error](err)
	}
	encoded, err := json.Marshal(a)
	return &peer.RegistryResponse{Answer: encoded, Batches: a.batches}, err
}

func (r *Registry) answer(ctx context.Context, q question) (answer, error) {
	switch {
	case q.End:
		end, err := r.localEnd(ctx, q.Leadership)
		return answer{Position: end}, err
	case q.Read != nil:
		return r.localRead(ctx, q.Leadership, *q.Read)
	case q.Change != nil:
		return r.localChange(ctx, q.Change)
	case q.MembersOf != nil:
		return r.localMembers(ctx, *q.MembersOf)
	}
	return answer{}, errors.New("the broker does not know the question")
}
