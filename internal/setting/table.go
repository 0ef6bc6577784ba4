package setting

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// section gathers the rows of one keys_*.go file, in the order of their declarations.
// Its methods declare a key by what it reads as. Each implies a kind, which a row
// names only if Kafka gives the key another.
type section[S Scope] struct{ rows []*Row }

var (
	cluster, network, security, log, coordinator, extra section[Broker]

	topic section[Topic]
	group section[Group]
)

// add declares a key that no code reads directly.
func (s *section[S]) add(row Row) Ref[S] {
	s.rows = append(s.rows, &row)
	return Ref[S]{&row}
}

func declare[S Scope, T any](s *section[S], row Row, kind kmsg.ConfigType, read func(string) T) Key[S, T] {
	row.Kind = cmp.Or(row.Kind, kind)
	return Key[S, T]{s.add(row), read}
}

func (s *section[S]) boolean(row Row) Key[S, bool]  { return declare(s, row, Boolean, readBool) }
func (s *section[S]) integer(row Row) Key[S, int]   { return declare(s, row, Int, readInt) }
func (s *section[S]) long(row Row) Key[S, int64]    { return declare(s, row, Long, readInt64) }
func (s *section[S]) float(row Row) Key[S, float64] { return declare(s, row, Double, readFloat) }
func (s *section[S]) text(row Row) Key[S, string]   { return declare(s, row, String, readText) }
func (s *section[S]) list(row Row) Key[S, []string] { return declare(s, row, List, Items) }

func (s *section[S]) millis(row Row) Key[S, time.Duration]  { return declare(s, row, Int, readMillis) }
func (s *section[S]) seconds(row Row) Key[S, time.Duration] { return declare(s, row, Int, readSeconds) }
func (s *section[S]) minutes(row Row) Key[S, time.Duration] { return declare(s, row, Int, readMinutes) }

// BrokerRows returns the keys of a node.
func BrokerRows() []*Row {
	return slices.Concat(cluster.rows, network.rows, security.rows, log.rows, coordinator.rows, extra.rows, inertRows)
}

// TopicRows returns the keys of a topic.
func TopicRows() []*Row { return topic.rows }

// GroupRows returns the keys of a group.
func GroupRows() []*Row { return group.rows }

// ClientMetricsRows returns the keys of a subscription to clients' metrics.
func ClientMetricsRows() []*Row { return clientMetricsRows }

// Section is the keys under one heading of the documentation.
type Section struct {
	Title string
	Rows  []*Row
}

// Sections returns the keys of brokers, topics and groups by subject. The last
// section has no title, and only keys with no effect.
func Sections() []Section {
	return []Section{
		{"Cluster and replication", cluster.rows}, {"Network", network.rows}, {"Security", security.rows}, {"Logs", log.rows},
		{"Groups and transactions", coordinator.rows}, {"Other broker keys", extra.rows},
		{"Topic keys", topic.rows}, {"Group keys", group.rows}, {"", inertRows},
	}
}
