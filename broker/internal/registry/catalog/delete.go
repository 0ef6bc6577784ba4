package catalog

import (
	"cmp"
	"slices"
)

func (s *State) deleteVersion(subject string, number int32, permanent bool) (Plan, error) {
	v := s.version(subject, number, true)
	if v == nil && number == Latest && permanent {
		v = first(s.newestFirst(subject, true))
	}
	switch {
	case v == nil:
		return Plan{}, s.missingVersion(subject, number, true)
	case v.Deleted && !permanent:
		return Plan{}, Errorf(VersionSoftDeleted, "Subject '%.300s' Version %d was soft deleted already; add permanent=true to remove it", subject, v.Number)
	}
	if err := cmp.Or(s.checkWritable(subject), s.checkUnreferenced([]*Version{v}, permanent)); err != nil {
		return Plan{}, err
	}
	result := Result{Versions: []int32{v.Number}}
	if !permanent {
		deleted := *v
		deleted.Deleted = true
		return Plan{[]Record{deleted.record()}, result}, nil
	}
	if !v.Deleted {
		return Plan{}, Errorf(VersionNotSoftDeleted, "Subject '%.300s' Version %d must be soft deleted before it is deleted permanently", subject, v.Number)
	}
	records := s.purge([]*Version{v})
	if first(where(s.newestFirst(subject, true), func(other *Version) bool { return other != v })) == nil {
		records = slices.Concat(records, s.unset(configKey, subject), s.unset(modeKey, subject))
	}
	return Plan{records, result}, nil
}

func (s *State) deleteSubject(subject string, permanent bool) (Plan, error) {
	newest, versions := first(s.newestFirst(subject, true)), slices.Collect(s.newestFirst(subject, permanent))
	switch {
	case newest == nil:
		return Plan{}, subjectNotFound(subject)
	case len(versions) == 0:
		return Plan{}, Errorf(SubjectSoftDeleted, "Subject '%.300s' was soft deleted already; add permanent=true to remove it", subject)
	}
	if err := cmp.Or(s.checkWritable(subject), s.checkUnreferenced(versions, permanent)); err != nil {
		return Plan{}, err
	}
	var plan Plan
	for _, v := range slices.Backward(versions) {
		if permanent && !v.Deleted {
			return Plan{}, Errorf(SubjectNotSoftDeleted, "Subject '%.300s' must be soft deleted before it is deleted permanently", subject)
		}
		plan.Versions = append(plan.Versions, v.Number)
	}
	if permanent {
		plan.Records = slices.Concat(s.purge(versions), s.unset(configKey, subject), s.unset(modeKey, subject))
	} else {
		// Compaction lets this record replace the subject's last such one, so it covers all that that one did.
		plan.Records = []Record{record(key{Type: deleteSubjectKey, Subject: subject}, deleteSubjectValue{subject, newest.Number})}
	}
	return plan, nil
}

func (s *State) deleteContext(context string) (Plan, error) {
	if first(s.inScope(context)) != nil {
		return Plan{}, Errorf(ContextNotEmpty, "Context %.300s is not empty: delete its subjects permanently first", ContextName(context))
	}
	if _, ok := s.contexts.Get(context); !ok {
		return Plan{}, nil
	}
	return Plan{Records: s.tombstones(keyOfContext(context))}, nil
}

// checkUnreferenced refuses to delete versions that others still need. A
// soft-deleted one needs its imports until it is deleted permanently. The error
// does not name the others, which the caller may have no right to know of.
func (s *State) checkUnreferenced(versions []*Version, permanent bool) error {
	going := map[*Version]bool{}
	for _, v := range versions {
		going[v] = true
	}
	for _, v := range versions {
		for referrer := range s.ReferencedBy(v) {
			if !going[referrer] && (permanent || !referrer.Deleted) {
				return Errorf(ReferenceExists, "Other schemas refer to version %d of subject '%.300s'; its referencedby lists them", v.Number, v.Subject)
			}
		}
	}
	return nil
}

// purge returns the records that delete versions permanently.
func (s *State) purge(versions []*Version) (records []Record) {
	remembered := map[string]bool{}
	for _, v := range versions {
		if context := ContextOf(v.Subject); !remembered[context] {
			records, remembered[context] = append(records, s.maxIDRecord(context)), true
		}
		records = append(records, s.tombstones(versionKey(v.Subject, v.Number))...)
	}
	return records
}
