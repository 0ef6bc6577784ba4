package events

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

const (
	// copyDelay is how long new events gather before they go to the peers and the file.
	copyDelay = 2 * time.Second
	// peerPatience bounds the wait for a peer's events, and copyPatience that for it to take ours.
	peerPatience = 4 * time.Second
	copyPatience = 2 * time.Second
)

// ErrUpgrading is why a peer is not asked while it may be of a release that has no events.
var ErrUpgrading = errors.New("it is not asked before every node has been upgraded")

// Peer is another node.
type Peer struct {
	ID int32
	// Fenced says that it is likely to be down, so that nothing is copied to it.
	Fenced bool
	// Ask returns what that node's [Recorder.Answer] does.
	Ask func(ctx context.Context, question []byte) ([]byte, error)
}

// question passes between nodes as JSON. It hands events over, or asks for some.
type question struct {
	Keep   []Event `json:",omitempty"`
	Filter *Filter `json:",omitempty"`
}

// Report is the events of a cluster, oldest first.
type Report struct {
	Events []Event `json:"events"`
	// More says that the limit has left out older ones.
	More       bool         `json:"more"`
	Unanswered []Unanswered `json:"unanswered"`
}

// Unanswered is a node whose latest events may be missing from a report.
type Unanswered struct {
	Node  int32  `json:"node"`
	Error string `json:"error"`
}

// Gather asks every node for its events.
func (r *Recorder) Gather(ctx context.Context, filter Filter) Report {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	asked := filter
	if asked.Limit > 0 {
		asked.Limit++ // to tell whether there are more
	}
	report := Report{Events: append([]Event{}, r.kept(asked)...), Unanswered: []Unanswered{}}
	var mutex sync.Mutex
	var asking sync.WaitGroup
	for _, peer := range r.options.Peers() {
		asking.Go(func() {
			events, err := peer.ask(ctx, question{Filter: &asked})
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil {
				report.Unanswered = append(report.Unanswered, Unanswered{peer.ID, r.options.Redact(err).Error()})
				return
			}
			report.Events = asked.newest(append(report.Events, events...))
		})
	}
	asking.Wait()
	slices.SortFunc(report.Unanswered, func(a, b Unanswered) int { return cmp.Compare(a.Node, b.Node) })
	report.More = filter.Limit > 0 && len(report.Events) > filter.Limit
	report.Events = filter.newest(report.Events)
	return report
}

func (p Peer) ask(ctx context.Context, q question) (events []Event, err error) {
	encoded, err := json.Marshal(q)
	if err == nil {
		encoded, err = p.Ask(ctx, encoded)
	}
	if err == nil {
		err = json.Unmarshal(encoded, &events)
	}
	return events, err
}

// Answer serves another node's question.
func (r *Recorder) Answer(encoded []byte) ([]byte, error) {
	var q question
	if err := json.Unmarshal(encoded, &q); err != nil {
		return nil, protocol.Errorf(kerr.InvalidRequest, "reading a node's question about events: %s", err.Error())
	}
	r.adopt(q.Keep)
	var events []Event
	if q.Filter != nil {
		events = r.kept(*q.Filter)
	}
	return json.Marshal(events)
}

// HandOver gives the peers every event that this node has, since it may never return.
func (r *Recorder) HandOver() {
	r.recordSummaries()
	if peers := r.options.Peers(); len(peers) > 0 {
		r.send(peers, r.kept(Filter{}))
	}
}

// copyNew sends the node's new events to the peers, and saves all. A peer that misses
// some is not sent them again before [Recorder.HandOver]: a report asks this node too.
func (r *Recorder) copyNew() {
	r.load()
	r.mutex.Lock()
	since, until := r.copied, r.latest
	r.copied = until
	r.mutex.Unlock()
	if peers := r.options.Peers(); len(peers) > 0 && until.After(since) {
		others := func(event Event) bool { return event.Node != r.options.NodeID }
		r.send(peers, slices.DeleteFunc(r.kept(Filter{Since: since}), others))
	}
	r.writeFile()

	// The timer counts as running until here, so that a slow disk holds up one goroutine at most.
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.copyTimer = nil; r.unsaved || r.latest.After(r.copied) {
		r.schedule(&r.copyTimer, copyDelay, r.copyNew)
	}
}

func (r *Recorder) send(peers []Peer, events []Event) {
	ctx, cancel := context.WithTimeout(r.running, copyPatience)
	defer cancel()
	var sending sync.WaitGroup
	for _, peer := range peers {
		if peer.Fenced {
			continue
		}
		sending.Go(func() {
			if _, err := peer.ask(ctx, question{Keep: events}); err != nil {
				r.options.Logger.Debug().Err(err).Int32("peer", peer.ID).Msg("could not copy events to a node")
			}
		})
	}
	sending.Wait()
}
