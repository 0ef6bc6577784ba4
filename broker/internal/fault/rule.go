package fault

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

const (
	maxRules = 1000
	// maxNameBytes is the longest string that a request can carry.
	maxNameBytes = 1<<15 - 1
	anyAPI       = kmsg.Key(-1)
)

// Requests chooses requests, and says what happens to them. A filter that is left empty lets all pass.
type Requests struct {
	API, Topic, ClientID string
	Broker               *int32
	// Times is how many are hit; 0 is all until the rule is ended.
	Times int

	Delay time.Duration
	Error string
	Drop  bool
}

// Rule is a [Requests] in force.
type Rule struct {
	Requests
	ID int

	set     *ruleSet
	key     kmsg.Key
	failure error
	hits    atomic.Int64
	ended   chan struct{}
}

type ruleSet struct {
	mu     sync.Mutex
	lastID int
	// rules is replaced and never written to, so requests read it without the lock.
	rules atomic.Pointer[[]*Rule]
}

func (s *ruleSet) load() []*Rule {
	if rules := s.rules.Load(); rules != nil {
		return *rules
	}
	return nil
}

// Rules returns the rules that have not been ended, spent ones too, oldest first.
func (i *Injector) Rules() []*Rule { return slices.Clone(i.rules.load()) }

// Disturb puts a rule in force for the requests that arrive from now on.
func (i *Injector) Disturb(requests Requests) (*Rule, error) {
	rule, err := i.compile(requests)
	if err != nil {
		return nil, err
	}
	s := &i.rules
	s.mu.Lock()
	defer s.mu.Unlock()
	rules := slices.Clone(s.load())
	if len(rules) == maxRules {
		at := slices.IndexFunc(rules, (*Rule).spent)
		if at < 0 {
			return nil, invalid("there are %d rules already; clear some", maxRules)
		}
		rules = slices.Delete(rules, at, at+1)
	}
	s.lastID++
	rule.ID, rule.set = s.lastID, s
	s.rules.Store(new(append(rules, rule)))
	i.options.Logger.Info().Int("rule", rule.ID).Str("api", rule.API).Str("topic", rule.Topic).Str("client", rule.ClientID).
		Msg("fault: disturbing requests")
	return rule, nil
}

func (i *Injector) compile(requests Requests) (*Rule, error) {
	rule := &Rule{Requests: requests, key: anyAPI, ended: make(chan struct{})}
	switch {
	case rule.Times < 0 || rule.Delay < 0:
		return nil, invalid("neither the times nor the delay may be negative")
	case rule.Delay == 0 && rule.Error == "" && !rule.Drop:
		return nil, invalid("say what is to happen: a delay, an error or a drop")
	case rule.Error != "" && rule.Drop:
		return nil, invalid("a reply that is dropped carries no error; choose one")
	case max(len(rule.Topic), len(rule.ClientID)) > maxNameBytes:
		return nil, invalid("no request has a name of more than %d bytes", maxNameBytes)
	}
	if rule.Broker != nil {
		if err := i.checkOwn(*rule.Broker); err != nil {
			return nil, err
		}
		rule.Broker = new(*rule.Broker) // the caller may reuse its variable
	}
	if rule.API != "" {
		key, known := apiNamed(rule.API)
		if !known || !i.options.Serves(key) {
			return nil, invalid("%.100q is not an API that is served, such as Produce, Fetch or OffsetCommit", rule.API)
		}
		if rule.Topic != "" && !canNameTopics(reflect.TypeOf(key.Request()).Elem()) {
			return nil, invalid("a %s request names no topic", key.Name())
		}
		rule.key, rule.API = key, key.Name()
	}
	if rule.Error != "" {
		code, known := errorNamed(rule.Error)
		if !known {
			return nil, invalid("%.100q is not one of Kafka's errors, such as NOT_LEADER_OR_FOLLOWER or 6", rule.Error)
		}
		rule.failure = protocol.Errorf(code, "this error is a fault that was asked for")
	}
	return rule, nil
}

// Hits returns how many requests the rule has hit.
func (r *Rule) Hits() int { return int(r.hits.Load()) }

// End takes the rule out of force, and lets go of the replies that it delays.
func (r *Rule) End() {
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	rules := r.set.load()
	if at := slices.Index(rules, r); at >= 0 {
		r.set.rules.Store(new(slices.Concat(rules[:at], rules[at+1:])))
	}
	select {
	case <-r.ended:
	default:
		close(r.ended)
	}
}

// Failure returns the error to answer with, or nil if the request is to be carried out.
func (r *Rule) Failure() error { return r.failure }

// Wait sits out the rule's delay.
func (r *Rule) Wait(ctx context.Context) {
	if r.Delay == 0 {
		return
	}
	timer := time.NewTimer(r.Delay)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-r.ended:
	case <-ctx.Done():
	}
}

// Arrival is a client's request at a broker.
type Arrival struct {
	Request  kmsg.Request
	ClientID string
	Broker   int32
	Image    *metadata.Image
	// Greeting marks a step in setting up a connection, which only a rule that names its API hits.
	Greeting bool
}

// Watches reports whether any rule could hit a request, were it to name the right topic.
func (i *Injector) Watches(arrival Arrival) bool {
	return slices.ContainsFunc(i.rules.load(), func(r *Rule) bool { return r.watches(arrival) })
}

// Hit returns the oldest rule that chooses a request, having counted it, or nil.
func (i *Injector) Hit(arrival Arrival) *Rule {
	for _, r := range i.rules.load() {
		if r.watches(arrival) && (r.Topic == "" || namesTopic(arrival, r.Topic)) && r.count() {
			return r
		}
	}
	return nil
}

func (r *Rule) watches(a Arrival) bool {
	return (r.key.Int16() == a.Request.Key() || r.key == anyAPI && !a.Greeting) &&
		(r.ClientID == "" || r.ClientID == a.ClientID) && (r.Broker == nil || *r.Broker == a.Broker) && !r.spent()
}

func (r *Rule) spent() bool { return r.Times > 0 && r.Hits() >= r.Times }

// count fails if another connection has just had the last hit.
func (r *Rule) count() bool {
	for {
		hits := r.hits.Load()
		if r.Times > 0 && hits >= int64(r.Times) {
			return false
		}
		if r.hits.CompareAndSwap(hits, hits+1) {
			return true
		}
	}
}
