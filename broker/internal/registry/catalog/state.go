// Package catalog holds the schema registry's state and rules, with no I/O. The
// records of the topic _schemas, in Confluent's format, fold into a [State], and a
// [Decision] turns a request against that state into more records or an [Error].
//
// One goroutine applies records to a state, and hands out copies of it. A copy is
// never changed, so any goroutine may read it.
package catalog

import (
	"cmp"
	"iter"
	"math"
	"strings"

	"github.com/tidwall/btree"

	"github.com/klamm/klamm/broker/internal/ordered"
)

// Version is one version of a subject. It is immutable.
type Version struct {
	// Subject begins with its context, unless that is the default one.
	Subject string
	Number  int32
	// ID is unique within the subject's context.
	ID int32
	// Deleted says that the version is soft-deleted.
	Deleted bool
	// Timestamp is that of its record, in milliseconds.
	Timestamp int64
	*stored
}

// Visible reports whether the sender of a request may know of a subject.
type Visible func(subject string) bool

// Everything is the [Visible] of a caller whom no ACL binds.
func Everything(string) bool { return true }

// State is the registry as of one offset of its log.
type State struct {
	// versions is by subject and number, byID by context and id, byGUID by GUID
	// alone, and referrers by the subject and number that are referred to.
	versions, byID, byGUID, referrers index

	// These two are by subject, or by context for the settings of a whole context.
	configs *ordered.Map[*Config]
	modes   *ordered.Map[string]

	// contexts holds each context under its own name.
	contexts *ordered.Map[string]
	// maxIDs holds the highest id that each context has ever given out.
	maxIDs *ordered.Map[int32]
	// spellings holds the other byte forms in which other registries have written a key.
	spellings *ordered.Map[[]string]

	// bytes is the sum of the weights of all that.
	bytes  int
	parser *parser
}

// New returns an empty state, whose schemas parse reads.
func New(parse ParseFunc) *State {
	return &State{
		versions: newIndex(), byID: newIndex(), byGUID: newIndex(), referrers: newIndex(),
		configs: new(ordered.Map[*Config]), modes: new(ordered.Map[string]),
		contexts: new(ordered.Map[string]), maxIDs: new(ordered.Map[int32]),
		spellings: new(ordered.Map[[]string]),
		parser:    &parser{language: parse, limit: cacheBytes, large: make(chan struct{}, maxLargeParses)},
	}
}

// Copy returns the state as it is now, in constant time. Only the goroutine that applies records may call it.
func (s *State) Copy() *State {
	return &State{
		versions: s.versions.copy(), byID: s.byID.copy(), byGUID: s.byGUID.copy(), referrers: s.referrers.copy(),
		configs: s.configs.Copy(), modes: s.modes.Copy(), contexts: s.contexts.Copy(), maxIDs: s.maxIDs.Copy(),
		spellings: s.spellings.Copy(), bytes: s.bytes, parser: s.parser,
	}
}

// put adds a version, in place of any with its subject and number.
func (s *State) put(v *Version) {
	s.drop(s.exactly(v.Subject, v.Number))
	s.entries(v, func(in index, e entry) { in.Set(e) })
	s.bytes += v.weight()
}

func (s *State) drop(v *Version) {
	if v != nil {
		s.entries(v, func(in index, e entry) { in.Delete(e) })
		s.bytes -= v.weight()
	}
}

// entries calls visit with each place that a version has in an index.
func (s *State) entries(v *Version, visit func(index, entry)) {
	at := func(group string, rank int32) entry { return entry{group, v.Subject, rank, v.Number, v} }
	visit(s.versions, at(v.Subject, v.Number))
	visit(s.byID, at(ContextOf(v.Subject), v.ID))
	visit(s.byGUID, at(string(v.GUID[:]), 0))
	for _, reference := range v.References {
		visit(s.referrers, at(Beside(v.Subject, reference.Subject), reference.Version))
	}
}

// exactly returns a version whether it is soft-deleted or not, or nil.
func (s *State) exactly(subject string, number int32) *Version {
	found, _ := s.versions.Get(entry{group: subject, rank: number, subject: subject, number: number})
	return found.version
}

// index orders versions by a group and a rank, and then by their own subject and number.
type index struct{ *btree.BTreeG[entry] }

type entry struct {
	group, subject string
	rank, number   int32
	version        *Version
}

func newIndex() index {
	return index{btree.NewBTreeGOptions(func(a, b entry) bool {
		if order := strings.Compare(a.group, b.group); order != 0 {
			return order < 0
		}
		if a.rank != b.rank {
			return a.rank < b.rank
		}
		return cmp.Or(strings.Compare(a.subject, b.subject), cmp.Compare(a.number, b.number)) < 0
	}, btree.Options{NoLocks: true})}
}

func (i index) copy() index { return index{i.Copy()} }

// from yields the versions from an entry on, for as long as within holds.
func (i index) from(first entry, within func(entry) bool) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		i.Ascend(first, func(e entry) bool { return within(e) && yield(e.version) })
	}
}

func (i index) at(group string, rank int32) iter.Seq[*Version] {
	return i.from(entry{group: group, rank: rank}, func(e entry) bool { return e.group == group && e.rank == rank })
}

// newestFirst yields a subject's versions, the soft-deleted ones too if deleted is set.
func (s *State) newestFirst(subject string, deleted bool) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		last := entry{group: subject, subject: subject, rank: math.MaxInt32, number: math.MaxInt32}
		s.versions.Descend(last, func(e entry) bool {
			return e.group == subject && (e.version.Deleted && !deleted || yield(e.version))
		})
	}
}

func first(versions iter.Seq[*Version]) *Version {
	for v := range versions {
		return v
	}
	return nil
}

func where(versions iter.Seq[*Version], keep func(*Version) bool) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		for v := range versions {
			if keep(v) && !yield(v) {
				return
			}
		}
	}
}
