// Package setting declares every setting that Klamm knows, under Kafka's name for it.
//
// A key is declared once, in one of the keys_*.go files. The declaration adds its
// row to the table and gives a [Key], whose type says which resources have the key
// and what it reads as:
//
//	setting.TopicRetentionMs.Get(topicSettings) // an int64
//
// A row that no code reads has no Go name. Nothing here changes after the program
// has started, so any goroutine may use it. The broker's config package loads and
// checks the values.
package setting

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// The scopes, which serve only as type arguments.
type (
	// Broker is the scope of a node's keys.
	Broker struct{}
	// Topic is the scope of a topic's keys.
	Topic struct{}
	// Group is the scope of a group's keys.
	Group struct{}
)

// Scope is a kind of resource that has settings.
type Scope interface{ Broker | Topic | Group }

// Values holds the settings of one broker, topic or group.
type Values[S Scope] interface {
	// Lookup returns the valid, canonical text of a key's value, and whether it
	// came from anywhere but the default.
	Lookup(Ref[S]) (text string, set bool)
}

// Ref is a key of scope S, whatever it reads as.
type Ref[S Scope] struct{ *Row }

// IsSet reports whether the key's value came from anywhere but the default.
func (r Ref[S]) IsSet(values Values[S]) bool {
	_, set := values.Lookup(r)
	return set
}

// String returns Kafka's name for the key.
func (r Ref[S]) String() string { return r.Name }

// Key is a key of scope S that reads as a T.
type Key[S Scope, T any] struct {
	Ref[S]
	read func(text string) T
}

// BrokerKey is a key of a node that reads as a T.
type BrokerKey[T any] = Key[Broker, T]

// Get returns the key's value. A key with no value reads as zero.
func (k Key[S, T]) Get(values Values[S]) T {
	text, _ := values.Lookup(k.Ref)
	return k.read(text)
}

// Items returns the items of a comma-separated value, less the empty ones.
func Items(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimFunc(item, func(r rune) bool { return r <= ' ' }); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func readBool(text string) bool   { return text == "true" }
func readText(text string) string { return text }
func readInt(text string) int     { return int(readInt64(text)) }

func readInt64(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 64) // only a key with no value fails
	return number
}

func readFloat(text string) float64 {
	number, _ := strconv.ParseFloat(text, 64) // only a key with no value fails
	return number
}

func readMillis(text string) time.Duration  { return readDuration(text, time.Millisecond) }
func readSeconds(text string) time.Duration { return readDuration(text, time.Second) }
func readMinutes(text string) time.Duration { return readDuration(text, time.Minute) }

// readDuration saturates, since Kafka's longest times do not fit a Duration.
func readDuration(text string, unit time.Duration) time.Duration {
	switch count := time.Duration(readInt64(text)); {
	case count > math.MaxInt64/unit:
		return math.MaxInt64
	case count < math.MinInt64/unit:
		return math.MinInt64
	default:
		return count * unit
	}
}
