package catalog

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema/serde"
)

// registry is a state together with the log that it came from.
type registry struct {
	*State
	t   testing.TB
	log []Record
}

func newRegistry(t testing.TB) *registry { return &registry{State: New(serde.Parse), t: t} }

func (r *registry) append(records ...Record) {
	r.t.Helper()
	for _, record := range records {
		require.NoError(r.t, r.Apply(record, 1))
	}
	r.log = append(r.log, records...)
}

func (r *registry) try(change Change) (Result, error) {
	r.t.Helper()
	plan, err := NewDecision(change, Everything).Decide(r.t.Context(), r.Copy())
	if err == nil {
		r.append(plan.Records...)
	}
	return plan.Result, err
}

func (r *registry) do(changes ...Change) (result Result) {
	r.t.Helper()
	for _, change := range changes {
		var err error
		result, err = r.try(change)
		require.NoError(r.t, err)
	}
	return result
}

func (r *registry) refuses(code Code, change Change) string {
	r.t.Helper()
	_, err := r.try(change)
	refusal, ok := errors.AsType[*Error](err)
	require.True(r.t, ok, "%v", err)
	require.Equal(r.t, code, refusal.Code, refusal.Message)
	return refusal.Message
}

// compacted returns the registry that is loaded from the log once the cleaner has removed all that it can.
func (r *registry) compacted() *registry {
	last := map[string]int{}
	for i, record := range r.log {
		last[string(record.Key)] = i
	}
	loaded := newRegistry(r.t)
	for i, record := range r.log {
		if last[string(record.Key)] == i && record.Value != nil {
			loaded.append(record)
		}
	}
	return loaded
}

// avro returns a record in its canonical form. A field that ends in ? has a default.
func avro(name string, fields ...string) string {
	var list []string
	for _, field := range fields {
		if name, optional := strings.CutSuffix(field, "?"); optional {
			list = append(list, `{"name":"`+name+`","type":"int","default":0}`)
		} else if name, typeName, typed := strings.Cut(field, ":"); typed {
			list = append(list, `{"name":"`+name+`","type":"`+typeName+`"}`)
		} else {
			list = append(list, `{"name":"`+name+`","type":"int"}`)
		}
	}
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(list, ",") + `]}`
}

func register(subject, text string, references ...Reference) Change {
	return Change{Action: Register, Subject: subject, Submission: Submission{Schema: Schema{Text: text, References: references}}}
}

func importing(subject, text string, id, version int32) Change {
	change := register(subject, text)
	change.Submission.ID, change.Submission.Version = &id, version
	return change
}

func withProperties(change Change, properties map[string]string) Change {
	change.Submission.Metadata = &Metadata{Properties: properties}
	return change
}

func configure(scope, patch string) Change {
	change := Change{Action: SetConfig, Subject: scope}
	if err := json.Unmarshal([]byte(patch), &change.Config); err != nil {
		panic(err)
	}
	return change
}

func setMode(scope, mode string) Change { return Change{Action: SetMode, Subject: scope, Mode: mode} }

// remove deletes a whole subject if version is 0.
func remove(subject string, version int32, permanent bool) Change {
	if version == 0 {
		return Change{Action: DeleteSubject, Subject: subject, Permanent: permanent}
	}
	return Change{Action: DeleteVersion, Subject: subject, Version: version, Permanent: permanent}
}
