// Package loglevel holds the levels of one node's loggers, which can be altered while
// it runs. Each logger is a part of the node, under the name that Kafka has for it.
// Nothing here is shared with the rest of the process. Any goroutine may call any method.
package loglevel

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// The loggers. One without a level of its own has that of Root.
const (
	Root        = "root"
	Requests    = "kafka.request.logger"
	Network     = "kafka.network"
	Logs        = "kafka.log"
	Coordinator = "kafka.coordinator"
	Controller  = "org.apache.kafka.controller"
)

// Levels is the levels of one node.
type Levels struct {
	base  zerolog.Logger
	gates map[string]*gate

	mutex sync.Mutex
	// own holds the levels that have been set, and always that of Root.
	own map[string]zerolog.Level
}

// New starts every logger at the level of base, to whose writer they all write.
func New(base zerolog.Logger) *Levels {
	// FATAL is the quietest level that Kafka's tools know.
	l := &Levels{base: base, gates: map[string]*gate{}, own: map[string]zerolog.Level{Root: min(base.GetLevel(), zerolog.FatalLevel)}}
	for _, name := range []string{Root, Requests, Network, Logs, Coordinator, Controller} {
		l.gates[name] = new(gate)
	}
	l.publish()
	return l
}

// Logger returns one of the loggers. It follows later changes, and so do those made from it.
func (l *Levels) Logger(name string) zerolog.Logger {
	if l.base.GetLevel() == zerolog.Disabled {
		return l.base // which has no writer
	}
	return l.base.Level(zerolog.TraceLevel).Sample(l.gates[name]).Hook(l.gates[name])
}

// Names returns the names of the loggers, in order.
func (l *Levels) Names() []string { return slices.Sorted(maps.Keys(l.gates)) }

// Level returns a logger's level in Kafka's spelling, such as INFO.
func (l *Levels) Level(name string) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return spell(l.levelOf(name))
}

func (l *Levels) levelOf(name string) zerolog.Level {
	if level, isSet := l.own[name]; isSet {
		return level
	}
	return l.own[Root]
}

// Alter sets the levels of loggers, all of them or none. Nil takes a logger's own level away.
func (l *Levels) Alter(changes map[string]*string, validateOnly bool) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := maps.Clone(l.own)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		switch text := changes[name]; {
		case l.gates[name] == nil:
			return protocol.Errorf(kerr.InvalidConfig, "there is no logger %.100q, only %s", name, strings.Join(l.Names(), ", "))
		case text == nil && name == Root:
			return protocol.Errorf(kerr.InvalidRequest, "the level of %s can be changed but not deleted", Root)
		case text == nil:
			delete(next, name)
		default:
			level, err := zerolog.ParseLevel(*text)
			if err != nil || level < zerolog.TraceLevel || level > zerolog.FatalLevel || spell(level) != *text {
				return protocol.Errorf(kerr.InvalidConfig, "%.40q is not TRACE, DEBUG, INFO, WARN, ERROR or FATAL", *text)
			}
			next[name] = level
		}
	}
	if !validateOnly {
		l.own = next
		l.publish()
	}
	return nil
}

func spell(level zerolog.Level) string { return strings.ToUpper(level.String()) }

func (l *Levels) publish() {
	for name, gate := range l.gates {
		level := l.levelOf(name)
		// Kafka logs requests at DEBUG. Klamm does so at TRACE, to keep them out of a log that is all at DEBUG.
		if _, isSet := l.own[name]; isSet && name == Requests && level == zerolog.DebugLevel {
			level = zerolog.TraceLevel
		}
		gate.level.Store(int32(level))
	}
}

// gate drops the events below a level. As a sampler it does so before an event is
// built. It is a hook too, since a logger that is given another sampler loses this one.
type gate struct{ level atomic.Int32 }

// Sample implements [zerolog.Sampler].
func (g *gate) Sample(level zerolog.Level) bool { return int32(level) >= g.level.Load() }

// Run implements [zerolog.Hook].
func (g *gate) Run(event *zerolog.Event, level zerolog.Level, _ string) {
	if !g.Sample(level) {
		event.Discard()
	}
}
