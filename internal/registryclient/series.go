package registryclient

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// CheckAfter is [Registry.Check] for a file that is to be added only after some others, which the
// subject lacks as yet, and after the subject's level has been set, unless level is 0.
func (r *Registry) CheckAfter(ctx context.Context, subject string, file *Document, earlier []*Document, level sr.CompatibilityLevel) ([]Outcome, error) {
	outcomes, err := r.Check(ctx, subject, file)
	if err != nil {
		return nil, err
	}
	own := &outcomes[len(outcomes)-1]
	if own.Result == Unchanged || len(earlier) == 0 && level == 0 {
		return outcomes, nil
	}
	if level == 0 {
		config, err := r.configInEffect(ctx, subject)
		if err != nil {
			return nil, err
		}
		level = config.Level
	}
	own.Result = Compatible
	if own.Reasons, err = r.compareAfter(ctx, subject, file, earlier, level); len(own.Reasons) > 0 {
		own.Result = Incompatible
	}
	return outcomes, err
}

func (r *Registry) compareAfter(ctx context.Context, subject string, file *Document, earlier []*Document, level sr.CompatibilityLevel) ([]string, error) {
	if level == sr.CompatNone {
		return nil, nil
	}
	numbers, err := r.Versions(ctx, subject)
	if err != nil && !isNotFound(err) {
		return nil, err
	}
	direction, transitive := strings.CutSuffix(level.String(), "_TRANSITIVE")
	for i, old := range slices.Backward(append(make([]*Document, len(numbers)), earlier...)) {
		if old == nil {
			if old, err = r.Fetch(ctx, Version{subject, numbers[i]}); err != nil {
				return nil, err
			}
		}
		reasons, err := compare(ctx, old, file, direction)
		if len(reasons) > 0 {
			return append(reasons, fmt.Sprintf("compared with %s, at the level %s", old.Origin, level)), nil
		}
		if err != nil || !transitive {
			return nil, err
		}
	}
	return nil, nil
}
