package registryclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// Result is what adding a file to a subject did, or would do.
type Result string

// The results. Checking gives any but Added.
const (
	Added        Result = "added"
	Unchanged    Result = "unchanged"
	Compatible   Result = "compatible"
	Incompatible Result = "incompatible"
)

// Outcome is the result for one file. It has a version and an id if the file is registered.
type Outcome struct {
	File    string   `json:"file"`
	Subject string   `json:"subject"`
	Result  Result   `json:"result"`
	Version int      `json:"version,omitempty"`
	ID      int      `json:"id,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
}

// Incompatibility returns the reasons in some outcomes as an error, or nil.
func Incompatibility(outcomes []Outcome) (err error) {
	for _, outcome := range outcomes {
		if outcome.Result == Incompatible {
			err = errors.Join(err, fmt.Errorf("%s is incompatible with the subject %s:\n%s", outcome.File, outcome.Subject, strings.Join(outcome.Reasons, "\n")))
		}
	}
	return err
}

// Add registers a file's imports, and then the file. It checks them all first, so that one
// that is incompatible leaves the registry as it was. With an error it returns what was done before.
func (r *Registry) Add(ctx context.Context, subject string, file *Document) ([]Outcome, error) {
	checked, err := r.Check(ctx, subject, file)
	if err != nil {
		return nil, err
	}
	if err := Incompatibility(checked); err != nil {
		return nil, fmt.Errorf("%w\nnothing was added", err)
	}
	return eachFile(subject, file, func(outcome *Outcome, _ *Document, submitted *sr.Schema) error {
		before, err := r.lookUp(ctx, outcome.Subject, *submitted)
		if outcome.settle(before); err != nil || outcome.Result == Unchanged {
			return err
		}
		if _, err := r.client.RegisterSchema(ctx, outcome.Subject, *submitted, -1, -1); err != nil {
			return explain(ctx, err)
		}
		// Not every registry's answer has the version.
		after, err := r.client.LookupSchema(ctx, outcome.Subject, *submitted)
		if err != nil {
			return fmt.Errorf("it was registered, but its version is not known: %w", explain(ctx, err))
		}
		if outcome.Result, outcome.Version, outcome.ID = Added, after.Version, after.ID; before.Subject == after.Subject && before.Version == after.Version {
			outcome.Result = Unchanged
		}
		return nil
	})
}

// Check says what Add would do with a file and each of its imports, and changes nothing.
func (r *Registry) Check(ctx context.Context, subject string, file *Document) ([]Outcome, error) {
	if err := r.Reach(ctx); err != nil {
		return nil, err
	}
	return eachFile(subject, file, func(outcome *Outcome, d *Document, submitted *sr.Schema) (err error) {
		if submitted != nil {
			found, err := r.lookUp(ctx, outcome.Subject, *submitted)
			if outcome.settle(found); err != nil || outcome.Result == Unchanged {
				return err
			}
		}
		if outcome.Reasons, err = r.incompatibilities(ctx, outcome.Subject, d, submitted); len(outcome.Reasons) > 0 {
			outcome.Result = Incompatible
		} else {
			outcome.Result = Compatible
		}
		return err
	})
}

// eachFile visits a file's imports, each after its own, and then the file. Submitted is
// the schema as the registry takes it, or nil if one of its imports has no version.
func eachFile(subject string, file *Document, visit func(outcome *Outcome, d *Document, submitted *sr.Schema) error) (outcomes []Outcome, err error) {
	versions := map[*Document]int{}
	for _, d := range append(file.allImports(), namedImport{Document: file}) {
		if _, visited := versions[d.Document]; visited {
			continue
		}
		outcome, submitted := Outcome{File: d.Origin, Subject: subject}, &sr.Schema{Schema: d.text}
		if d.Document != file {
			outcome.Subject = beside(subject, d.subject)
		}
		if err := submitted.Type.UnmarshalText([]byte(d.language)); err != nil {
			return outcomes, err
		}
		for _, imported := range d.imports {
			if versions[imported.Document] == 0 {
				submitted = nil
				break
			}
			submitted.References = append(submitted.References, sr.SchemaReference{Name: imported.name, Subject: imported.subject, Version: versions[imported.Document]})
		}
		if err := visit(&outcome, d.Document, submitted); err != nil {
			return outcomes, fmt.Errorf("%s, for the subject %s: %w", d.Origin, outcome.Subject, err)
		}
		outcomes, versions[d.Document] = append(outcomes, outcome), outcome.Version
	}
	return outcomes, nil
}

// lookUp returns the version that holds a schema, or one with no number.
func (r *Registry) lookUp(ctx context.Context, subject string, submitted sr.Schema) (sr.SubjectSchema, error) {
	found, err := r.client.LookupSchema(ctx, subject, submitted)
	if isNotFound(err) {
		return sr.SubjectSchema{}, nil
	}
	return found, explain(ctx, err)
}

// settle takes what a lookup found, unless that is the subject's namesake in another context.
func (o *Outcome) settle(found sr.SubjectSchema) {
	if found.Version > 0 && found.Subject == strings.TrimPrefix(o.Subject, ":.:") {
		o.Result, o.Version, o.ID = Unchanged, found.Version, found.ID
	}
}

// allVersions asks for a comparison with the versions that the subject's level names.
const allVersions = -2

// incompatibilities asks the registry if it can. It cannot while an import is not registered, and some registries lack the route.
func (r *Registry) incompatibilities(ctx context.Context, subject string, d *Document, submitted *sr.Schema) ([]string, error) {
	if submitted == nil {
		return r.compareLocally(ctx, subject, d)
	}
	verdict, err := r.client.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), subject, allVersions, *submitted)
	switch {
	case isNotFound(err), status(err) == http.StatusMethodNotAllowed:
		return r.compareLocally(ctx, subject, d)
	case err != nil || verdict.Is:
		return nil, explain(ctx, err)
	case len(verdict.Messages) == 0:
		return []string{"the registry gives no reason"}, nil
	}
	// The old schema's whole text would bury the reasons, and diff shows it better.
	return slices.DeleteFunc(verdict.Messages, func(m string) bool { return strings.HasPrefix(m, "{oldSchema:") }), nil
}
