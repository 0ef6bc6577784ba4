// Package rebalance remembers why a group has rebalanced of late. It is soft
// state: bounded, never written to the log, and lost when the coordinator moves.
package rebalance

import (
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
)

const (
	maxEvents    = 64
	maxTextBytes = 256
)

// Cause is why a member's group had to rebalance.
type Cause string

// The causes of a rebalance.
const (
	Join           Cause = "join"
	Leave          Cause = "leave"
	SessionTimeout Cause = "session timeout"
	// PollInterval is a member that was alive but too slow: it left for that
	// reason, or did not rejoin, sync or revoke within its rebalance timeout.
	PollInterval Cause = "poll interval"
	Subscription Cause = "subscription"
	// Partitions is a subscribed topic that appeared, grew or was deleted.
	Partitions Cause = "partitions"
	// Rejoin is a classic member that asked for a new round with nothing changed,
	// as a cooperative one does after it has given up partitions.
	Rejoin Cause = "rejoin"
	// Forced is a rebalance that was asked for from outside the group.
	Forced Cause = "forced"
	// Settings is a change to the settings by which a streams group's tasks are assigned.
	Settings Cause = "settings"
	// WarmedUp is a member of a streams group that has caught up with a task's state, and can take it over.
	WarmedUp Cause = "warmed up"
)

// Event is one thing that started a rebalance, or was folded into one under way.
type Event struct {
	Time time.Time
	// Generation is the generation or group epoch that the event ended. Events
	// that share it led to the same rebalance.
	Generation         int32
	Cause              Cause
	MemberID, ClientID string
	// Reason is the client's own account, if it gave one.
	Reason string
}

// Log holds a group's latest events. The zero value is empty.
type Log struct{ events []Event }

// Add stamps an event of a group with the time, logs it, and remembers it in
// place of the oldest. It reports whether the event begins a rebalance.
func (l *Log) Add(logger *zerolog.Logger, group string, event Event) (begins bool) {
	begins = len(l.events) == 0 || l.events[len(l.events)-1].Generation != event.Generation
	event.Time = time.Now()
	event.MemberID, event.ClientID, event.Reason = clip(event.MemberID), clip(event.ClientID), clip(event.Reason)
	level := zerolog.DebugLevel
	if event.Cause == SessionTimeout || event.Cause == PollInterval {
		level = zerolog.InfoLevel // nobody asked for these
	}
	logger.WithLevel(level).Str("group", clip(group)).Int32("generation", event.Generation).Str("cause", string(event.Cause)).
		Str("member", event.MemberID).Str("client", event.ClientID).Msg("a group is rebalancing")

	if len(l.events) == maxEvents {
		l.events = slices.Delete(l.events, 0, 1)
	}
	l.events = append(l.events, event)
	return begins
}

// Events returns a copy of the events, oldest first.
func (l *Log) Events() []Event { return slices.Clone(l.events) }

func clip(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:maxTextBytes], ""))
}
