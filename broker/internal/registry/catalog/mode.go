package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// The modes of a subject or a context.
const (
	ReadWrite = "READWRITE"
	ReadOnly  = "READONLY"
	// ReadOnlyOverride holds even for the subjects that have a mode of their own.
	ReadOnlyOverride = "READONLY_OVERRIDE"
	// Import takes schemas with the ids and versions that they have elsewhere.
	Import = "IMPORT"
)

// ModeInEffect returns the mode that holds for a subject or a context.
func (s *State) ModeInEffect(scope string) (mode string) {
	for _, name := range scopes(scope) {
		if wider, _ := s.modes.Get(name); mode == "" || wider == ReadOnlyOverride {
			mode = wider
		}
	}
	return cmp.Or(mode, ReadWrite)
}

// Mode returns the mode that is set on a subject or a context itself.
func (s *State) Mode(scope string) (string, error) {
	if mode, ok := s.modes.Get(scope); ok {
		return mode, nil
	}
	if scope == "" || scope == globalContext {
		return s.ModeInEffect(scope), nil
	}
	return "", Errorf(ModeNotSet, "Subject '%.300s' has no mode of its own; add defaultToGlobal=true for the one in effect", scope)
}

func (s *State) checkWritable(scope string) error {
	if mode := s.ModeInEffect(scope); mode != ReadOnly && mode != ReadOnlyOverride {
		return nil
	}
	if scope == "" {
		return Errorf(NotPermitted, "The registry is in read-only mode")
	}
	return Errorf(NotPermitted, "Subject %.300s is in read-only mode", scope)
}

// setMode unsets the mode if it is empty. Unless it is forced, an import needs a
// scope without live versions, and clears it of the soft-deleted ones.
func (s *State) setMode(scope, asked string, force bool) (Plan, error) {
	plan, mode := Plan{Result: Result{Mode: asked}}, strings.ToUpper(asked)
	if err := checkScope(scope); err != nil {
		return plan, err
	}
	if mode == "" {
		plan.Records = s.unset(modeKey, scope)
		return plan, nil
	}
	if !slices.Contains([]string{ReadWrite, ReadOnly, ReadOnlyOverride, Import}, mode) {
		return plan, Errorf(InvalidMode, "Invalid mode %.100q: choose READWRITE, READONLY, READONLY_OVERRIDE or IMPORT", asked)
	}
	if mode == Import && !force && s.ModeInEffect(scope) != Import {
		versions := slices.Collect(s.inScope(scope))
		if slices.ContainsFunc(versions, func(v *Version) bool { return !v.Deleted }) {
			return plan, Errorf(NotPermitted, "Cannot import, since there are subjects already; add force=true to import beside them")
		}
		if err := s.checkUnreferenced(versions, true); err != nil {
			return plan, err
		}
		plan.Records = s.purge(versions)
	}
	plan.Records = append(plan.Records, record(key{Type: modeKey, Subject: scope}, modeValue{scope, mode}))
	return plan, nil
}

// deleteMode, if recursive, also unsets the modes of a context's subjects.
func (s *State) deleteMode(scope string, recursive bool) (Plan, error) {
	old, err := s.Mode(scope)
	if err != nil && !recursive {
		return Plan{}, subjectNotFound(scope)
	}
	records := s.unset(modeKey, scope)
	if recursive && Unqualified(scope) == "" {
		for _, subject := range s.modes.Keys() {
			if subject != scope && ContextOf(subject) == scope {
				records = append(records, s.unset(modeKey, subject)...)
			}
		}
	}
	return Plan{records, Result{Mode: old}}, nil
}
