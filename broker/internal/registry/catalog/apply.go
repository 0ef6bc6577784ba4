package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Apply folds the next record of the log into the state. It passes over types of
// record that it does not know. One that is malformed, or that gives an id to a
// second schema, is passed over too, and the error says why.
func (s *State) Apply(r Record, timestamp int64) error {
	var k key
	if err := json.Unmarshal(r.Key, &k); err != nil {
		return fmt.Errorf("reading its key: %w", err)
	}
	if k.Type == configKey || k.Type == modeKey {
		s.bytes -= s.settingsWeight(k.Subject)
		defer func() { s.bytes += s.settingsWeight(k.Subject) }()
	}
	switch k.Type {
	case schemaKey:
		s.noteSpelling(k, r)
		return fold(r, func(value schemaValue) error { return s.applySchema(k, value, timestamp) },
			func() { s.drop(s.exactly(k.Subject, k.Version)) })
	case configKey:
		s.noteSpelling(k, r)
		return fold(r, func(value configValue) error {
			s.configs.Set(k.Subject, value.tidy())
			return nil
		}, func() { s.configs.Delete(k.Subject) })
	case modeKey:
		s.noteSpelling(k, r)
		return fold(r, func(value modeValue) error {
			if value.Mode == "" {
				return errors.New("it has no mode")
			}
			s.modes.Set(k.Subject, value.Mode)
			return nil
		}, func() { s.modes.Delete(k.Subject) })
	case contextKey:
		s.noteSpelling(k, r)
		if context := ContextNamed(k.Context); r.Value == nil {
			s.contexts.Delete(context)
		} else if context != "" {
			s.contexts.Set(context, context)
		}
	case deleteSubjectKey:
		return fold(r, func(value deleteSubjectValue) error {
			for _, v := range slices.Collect(s.newestFirst(k.Subject, false)) {
				if v.Number <= value.Version {
					deleted := *v
					deleted.Deleted = true
					s.put(&deleted)
				}
			}
			return nil
		}, func() {})
	case clearSubjectKey:
		if r.Value != nil {
			for _, v := range slices.Collect(where(s.inScope(cmp.Or(k.Subject, globalContext)), func(v *Version) bool { return v.Deleted })) {
				s.drop(v)
			}
		}
	case noopKey:
		if k.MaxIDOf != "" {
			return fold(r, func(value maxIDValue) error {
				s.raiseMaxID(ContextNamed(k.MaxIDOf), value.MaxID)
				return nil
			}, func() {})
		}
	}
	return nil
}

// fold calls put with a record's value, or remove if it is a tombstone.
func fold[Value any](r Record, put func(Value) error, remove func()) error {
	if r.Value == nil {
		remove()
		return nil
	}
	var value Value
	if err := json.Unmarshal(r.Value, &value); err != nil {
		return fmt.Errorf("reading its value: %w", err)
	}
	return put(value)
}

func (s *State) applySchema(k key, value schemaValue, timestamp int64) error {
	context := ContextOf(k.Subject)
	s.raiseMaxID(context, value.ID)
	if k.Version < 1 || value.ID < 0 || value.Text == "" {
		return errors.New("it lacks a version, an id or a schema")
	}
	v := &Version{Subject: k.Subject, Number: k.Version, ID: value.ID, Deleted: value.Deleted, Timestamp: timestamp}
	content := value.tidy()
	switch holder := first(s.byID.at(context, v.ID)); {
	case holder != nil && holder.Text != content.Text:
		return fmt.Errorf("id %d already belongs to another schema", v.ID)
	case holder != nil && holder.equal(content):
		v.stored = holder.stored
	case len(value.MD5) == len(GUID{}):
		// Confluent's registry writes it when it has encrypted a part of the metadata.
		v.stored = &stored{Schema: content, GUID: GUID(value.MD5), md5: value.MD5}
	default:
		v.stored = &stored{Schema: content, GUID: content.guid()}
	}
	s.put(v)
	return nil
}

func (s *State) raiseMaxID(context string, id int32) {
	if id > s.MaxID(context) {
		s.maxIDs.Set(context, id)
	}
}
