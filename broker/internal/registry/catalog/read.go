package catalog

import (
	"iter"
	"math"
	"slices"
	"strings"
)

// MaxID returns the highest id that a context has given out.
func (s *State) MaxID(context string) int32 {
	id, _ := s.maxIDs.Get(context)
	return id
}

// Contexts returns every context, the default one first.
func (s *State) Contexts() []string { return append([]string{""}, s.contexts.Keys()...) }

// inEachContext yields a subject and then, unless it names a context, its
// namesakes in the others. Clients that know no contexts find their schemas so.
func (s *State) inEachContext(subject string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if yield(subject) && subject != "" && ContextOf(subject) == "" {
			for context := range s.contexts.From("") {
				if !yield(context + subject) {
					return
				}
			}
		}
	}
}

// version returns nil if there is no such version. [Latest] is never a deleted one.
func (s *State) version(subject string, number int32, deleted bool) *Version {
	if number == Latest {
		return first(s.newestFirst(subject, false))
	}
	if v := s.exactly(subject, number); v != nil && (deleted || !v.Deleted) {
		return v
	}
	return nil
}

// Version returns a version of a subject, or of its namesake in another context.
// It may be a soft-deleted one if deleted is set.
func (s *State) Version(subject string, number int32, deleted bool) (*Version, error) {
	for candidate := range s.inEachContext(subject) {
		if v := s.version(candidate, number, deleted); v != nil {
			return v, nil
		}
	}
	return nil, s.missingVersion(subject, number, deleted)
}

// Versions returns a subject's versions, the oldest first.
func (s *State) Versions(subject string, deleted bool) ([]*Version, error) {
	versions := slices.Collect(s.newestFirst(subject, deleted))
	if len(versions) == 0 {
		return nil, subjectNotFound(subject)
	}
	slices.Reverse(versions)
	return versions, nil
}

// WithProperties returns a subject's last version whose metadata has all these properties.
func (s *State) WithProperties(subject string, properties map[string]string, deleted bool) (*Version, error) {
	found := first(where(s.newestFirst(subject, deleted), func(v *Version) bool {
		for name, wanted := range properties {
			if value, ok := v.Metadata.Property(name); !ok || value != wanted {
				return false
			}
		}
		return v.Metadata != nil
	}))
	if found == nil {
		return nil, s.missing(subject, deleted, SchemaNotFound, "Schema")
	}
	return found, nil
}

// HasPrefix reports whether a subject begins with a prefix. One that names no
// context is sought in the default context, and one after [AllContexts] in each.
func HasPrefix(subject, prefix string) bool {
	if rest, all := strings.CutPrefix(prefix, AllContexts); all {
		return strings.HasPrefix(Unqualified(subject), rest)
	}
	prefix = strings.TrimPrefix(prefix, ":.:")
	return strings.HasPrefix(subject, prefix) && (ContextOf(subject) == "" || strings.HasPrefix(prefix, ":."))
}

// WithPrefix yields the versions of the subjects that [HasPrefix] accepts, in
// order of subject and number, the soft-deleted ones too.
func (s *State) WithPrefix(prefix string) iter.Seq[*Version] {
	start := strings.TrimPrefix(prefix, ":.:")
	if strings.HasPrefix(prefix, AllContexts) {
		start = ""
	}
	candidates := s.versions.from(entry{group: start, rank: math.MinInt32}, func(e entry) bool { return strings.HasPrefix(e.group, start) })
	return where(candidates, func(v *Version) bool { return HasPrefix(v.Subject, prefix) })
}

// inScope yields the versions of a subject, or those of a whole context.
func (s *State) inScope(scope string) iter.Seq[*Version] {
	switch {
	case scope == globalContext:
		return s.WithPrefix(AllContexts)
	case Unqualified(scope) == "":
		return s.WithPrefix(scope)
	default:
		return s.newestFirst(scope, true)
	}
}

// ReferencedBy yields the versions that refer to one, the soft-deleted ones too.
func (s *State) ReferencedBy(v *Version) iter.Seq[*Version] {
	return s.referrers.at(v.Subject, v.Number)
}

// WithID yields the versions that have an id in a context, the soft-deleted ones too.
func (s *State) WithID(context string, id int32) iter.Seq[*Version] { return s.byID.at(context, id) }

// WithGUID yields the versions that have a GUID, in every context, the soft-deleted ones too.
func (s *State) WithGUID(guid GUID) iter.Seq[*Version] { return s.byGUID.at(string(guid[:]), 0) }

// Registered returns the version of exactly this subject that has an id, or nil.
// It is a soft-deleted one only if there is no other.
func (s *State) Registered(subject string, id int32) *Version {
	return s.byID.ofSubject(ContextOf(subject), id, subject)
}

// RegisteredGUID is [State.Registered] for a GUID.
func (s *State) RegisteredGUID(subject string, guid GUID) *Version {
	return s.byGUID.ofSubject(string(guid[:]), 0, subject)
}

func (i index) ofSubject(group string, rank int32, subject string) (found *Version) {
	i.Ascend(entry{group: group, rank: rank, subject: subject}, func(e entry) bool {
		within := e.group == group && e.rank == rank && e.subject == subject
		if within && (found == nil || !e.version.Deleted) {
			found = e.version
		}
		return within
	})
	return found
}

func (s *State) withIDIn(subject string, id int32) iter.Seq[*Version] {
	context := ContextOf(subject)
	return s.byID.from(entry{group: context, rank: id, subject: subject},
		func(e entry) bool { return e.group == context && e.rank == id && e.subject == subject })
}

// ByID returns a visible version that has an id, or nil. Each context has its own
// ids, so subject says where to look. It may be empty or a context; otherwise that
// subject and its namesakes are tried first. exact says that the first place had it.
func (s *State) ByID(id int32, subject string, visible Visible) (found *Version, exact bool) {
	if Unqualified(subject) != "" && visible(subject) {
		for candidate := range s.inEachContext(subject) {
			if v := s.Registered(candidate, id); v != nil {
				return v, candidate == subject
			}
		}
	}
	found = FirstVisible(s.WithID(ContextOf(subject), id), visible)
	return found, found != nil && (subject == "" || ContextOf(subject) != "")
}

// FirstVisible prefers a version that is not deleted, and returns nil if none is visible.
func FirstVisible(versions iter.Seq[*Version], visible Visible) (found *Version) {
	for v := range versions {
		if (found == nil || !v.Deleted) && visible(v.Subject) {
			if found = v; !v.Deleted {
				break
			}
		}
	}
	return found
}
