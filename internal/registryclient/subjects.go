package registryclient

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"
)

// Subject is a subject's versions, with the type and the id of the last.
type Subject struct {
	Subject  string        `json:"subject"`
	Type     sr.SchemaType `json:"type"`
	ID       int           `json:"id"`
	Versions []int         `json:"versions"`
}

// Names returns the names of the subjects, in order.
func (r *Registry) Names(ctx context.Context) ([]string, error) {
	names, err := r.client.Subjects(ctx)
	slices.Sort(names)
	return names, explain(ctx, err)
}

// Versions returns the numbers of a subject's versions, in order.
func (r *Registry) Versions(ctx context.Context, subject string) ([]int, error) {
	numbers, err := r.client.SubjectVersions(ctx, subject)
	slices.Sort(numbers)
	return numbers, explain(ctx, err)
}

// Subjects describes every subject. It asks for each, since not every registry has /schemas, and Confluent's cuts it short.
func (r *Registry) Subjects(ctx context.Context) ([]Subject, error) {
	names, err := r.Names(ctx)
	if err != nil {
		return nil, err
	}
	subjects := make([]Subject, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, name := range names {
		group.Go(func() error {
			numbers, err := r.Versions(ctx, name)
			if len(numbers) > 0 {
				var last sr.SubjectSchema
				if last, err = r.Get(ctx, Version{name, slices.Max(numbers)}); err == nil {
					subjects[i] = Subject{name, last.Type, last.ID, numbers}
				}
			}
			if isNotFound(err) { // it was deleted meanwhile
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(subjects, func(s Subject) bool { return s.Versions == nil }), err
}

// Delete deletes a version, or a whole subject, and returns the numbers that went.
func (r *Registry) Delete(ctx context.Context, v Version, permanent bool) ([]int, error) {
	// After the soft deletion that must come first, "latest" would be another version.
	if v.Number == Latest {
		numbers, err := r.Versions(ctx, v.Subject)
		if len(numbers) == 0 {
			return nil, err
		}
		v.Number = slices.Max(numbers)
	}
	remove := func(how sr.DeleteHow) ([]int, error) {
		if v.Number == 0 {
			return r.client.DeleteSubject(ctx, v.Subject, how)
		}
		return []int{v.Number}, r.client.DeleteSchema(ctx, v.Subject, v.Number, how)
	}
	numbers, err := remove(sr.SoftDelete)
	if !permanent || err != nil && !isNotFound(err) {
		return numbers, explain(ctx, err)
	}
	all, failure := remove(sr.HardDelete)
	// Apicurio has no soft deletion, so there the first request leaves nothing to find.
	if answer, ok := errors.AsType[*sr.ResponseError](failure); ok && err == nil &&
		(answer.ErrorCode == sr.ErrSubjectNotFound.Code || answer.ErrorCode == sr.ErrVersionNotFound.Code) {
		return numbers, nil
	}
	return all, explain(ctx, failure)
}
