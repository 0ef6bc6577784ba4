package reference

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// play is one round of a script on one cluster.
type play struct {
	cluster *Cluster
	script  *Script
	round   int16
	// older replaces the oldest version that Kafka serves with one that it has
	// dropped, for the APIs in it.
	older map[kmsg.Key]int16

	names  *names
	actors map[string]*actor
}

// transcript is the replies of a play, as far as it got.
type transcript struct {
	round   int16
	replies map[*step]tree
}

func (c *Cluster) newPlay(script *Script, round int16) *play {
	return &play{cluster: c, script: script, round: round, names: newNames(c.id), actors: map[string]*actor{}}
}

func (p *play) version(s *step) int16 {
	version := p.script.version(s, p.round)
	if older, ok := p.older[s.api]; ok && version == KafkaVersions(s.api).Min {
		return older
	}
	return version
}

func (p *play) cast(name string) *actor {
	if p.actors[name] == nil {
		p.actors[name] = &actor{name: name, memory: map[string]reflect.Value{}, conns: map[int32]*wiretest.Conn{}}
	}
	return p.actors[name]
}

func (p *play) read(s *step, o outcome) tree { return replyReader{p.names, p.cluster, s}.read(o) }

// run takes the steps in order, and stops at the first that cannot be taken.
func (p *play) run() (played *transcript, err error) {
	if p.script.alone {
		p.cluster.stage.Lock()
		defer p.cluster.stage.Unlock()
	} else {
		p.cluster.stage.RLock()
		defer p.cluster.stage.RUnlock()
	}
	defer p.close()
	outcomes := map[*step]outcome{}
	for _, s := range p.script.steps {
		if !s.rounds.Has(p.round) {
			continue
		}
		result, stepErr := p.take(s)
		if stepErr != nil {
			err = fmt.Errorf("%s:%d: %s\n    %w", p.script.Path, s.line, s.text, stepErr)
			break
		}
		if s.isRecorded() {
			outcomes[s] = result
		}
	}
	// A reply may name an id that only a later reply gives an owner.
	played = &transcript{p.round, map[*step]tree{}}
	for s, result := range outcomes {
		played.replies[s] = p.read(s, result)
	}
	return played, err
}

func (p *play) close() {
	for _, a := range p.actors {
		a.disconnect()
		if a.pending != nil {
			<-a.pending
		}
	}
}

func (p *play) take(s *step) (outcome, error) {
	a := p.cast(s.actor)
	switch {
	case s.action == collect && a.pending != nil:
		done := <-a.pending
		a.pending = nil
		return p.conclude(s, a, done)
	case s.action == collect || a.pending != nil:
		return outcome{}, fmt.Errorf("%s must send and collect in turn", a.name)
	case s.action == disconnect:
		a.disconnect()
		return outcome{}, nil
	}

	for wait := p.cluster.newWait(); ; {
		request, err := buildRequest(values{p.names, a, p.cast}, s.api, p.version(s), s.fields)
		if err != nil {
			return outcome{}, err
		}
		conn, err := p.connection(s, a, request)
		if err != nil {
			return outcome{}, err
		}
		if s.action == send {
			pending := make(chan exchange, 1)
			a.pending = pending
			go func() { pending <- p.cluster.exchange(conn, request, s.once) }()
			return outcome{}, nil
		}
		result, err := p.conclude(s, a, p.cluster.exchange(conn, request, s.once))
		if err != nil || s.until == nil {
			return result, err
		}
		reply := p.read(s, result)
		if !slices.ContainsFunc(s.until, func(condition string) bool { return !reply.holds(condition) }) {
			return result, nil
		}
		if !wait.again() {
			return result, fmt.Errorf("the reply stays %s", reply)
		}
	}
}

// conclude takes in the result of an exchange, and returns once its effects can
// be seen everywhere.
func (p *play) conclude(s *step, a *actor, done exchange) (outcome, error) {
	if done.err != nil {
		return outcome{}, done.err
	}
	if done.outcome.silence == closed {
		a.disconnect()
	}
	if s.given {
		reply := p.read(s, done.outcome)
		if done.outcome.silence == closed || reply.contains(func(f field) bool { return strings.HasSuffix(f.name, "ErrorCode") }) {
			return outcome{}, fmt.Errorf("failed with %s", reply)
		}
	}
	if done.outcome.response == nil {
		return done.outcome, nil
	}
	a.learn(done.request, done.outcome.response, p.names)
	return done.outcome, p.settle(done.request, done.outcome.response)
}

// passing is the errors that only say "not yet".
var passing = []*kerr.Error{kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable, kerr.ConcurrentTransactions}

// exchange sends a request as a client would: again while the broker is not
// ready for it, and again with the member id that it hands out.
func (c *Cluster) exchange(conn *wiretest.Conn, request kmsg.Request, once bool) exchange {
	for wait := c.newWait(); ; {
		result, err := roundTrip(conn, request)
		if once || result.response == nil {
			return exchange{request, result, err}
		}
		if join, ok := result.response.(*kmsg.JoinGroupResponse); ok && join.ErrorCode == kerr.MemberIDRequired.Code {
			again := *request.(*kmsg.JoinGroupRequest)
			again.MemberID = join.MemberID
			result, err = roundTrip(conn, &again)
			return exchange{request, result, err}
		}
		if !hasCode(reflect.ValueOf(result.response).Elem(), passing) || !wait.again() {
			return exchange{request, result, nil}
		}
	}
}

func roundTrip(conn *wiretest.Conn, request kmsg.Request) (outcome, error) {
	if conn.Send(request) != nil {
		return outcome{silence: closed}, nil
	}
	if produce, ok := request.(*kmsg.ProduceRequest); ok && produce.Acks == 0 {
		return outcome{silence: expected}, nil
	}
	if request.GetVersion() > request.MaxVersion() && request.Key() == kmsg.ApiVersions.Int16() {
		request = kmsg.NewPtrApiVersionsRequest() // the refusal comes as version 0
	}
	response, err := conn.Receive(request)
	switch {
	case err == nil:
		return outcome{response: response}, nil
	case response != nil || errors.Is(err, os.ErrDeadlineExceeded):
		return outcome{}, err
	}
	return outcome{silence: closed}, nil
}

// hasCode reports whether a structure holds one of the errors, at any depth.
func hasCode(structure reflect.Value, errs []*kerr.Error) bool {
	for i := range structure.NumField() {
		value := structure.Field(i)
		switch name := structure.Type().Field(i).Name; {
		case name == "ErrorCode":
			if slices.ContainsFunc(errs, func(err *kerr.Error) bool { return int64(err.Code) == value.Int() }) {
				return true
			}
		case name != "UnknownTags" && nested(value.Type()) != nil:
			if slices.ContainsFunc(structures(value), func(inner reflect.Value) bool { return hasCode(inner, errs) }) {
				return true
			}
		}
	}
	return false
}

// wait paces the attempts to see a condition that no request can block on.
type wait struct {
	deadline time.Time
	pause    time.Duration
}

func (c *Cluster) newWait() *wait { return &wait{time.Now().Add(c.Patience), time.Millisecond} }

// again pauses, and reports whether there is time for another attempt.
func (w *wait) again() bool {
	time.Sleep(w.pause)
	w.pause = min(2*w.pause, 100*time.Millisecond)
	return time.Now().Before(w.deadline)
}
