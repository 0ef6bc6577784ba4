package registryclient

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/twmb/franz-go/pkg/sr"
)

// Latest is the number that stands for a subject's newest version.
const Latest = -1

// Version names one version of a subject, or with the number 0 just the subject.
type Version struct {
	Subject string
	Number  int
}

var (
	contextPrefix = regexp.MustCompile(`^:\.[^:]*:`)
	versionSuffix = regexp.MustCompile(`^(.+):(latest|-?[0-9]+)$`)
)

// splitContext returns a subject's ":.CONTEXT:", which is empty for the default context, and the rest.
func splitContext(subject string) (prefix, name string) {
	prefix = contextPrefix.FindString(subject)
	if name = subject[len(prefix):]; prefix == ":.:" {
		return "", name
	}
	return prefix, name
}

// beside returns the subject that a reference in another subject means.
func beside(parent, subject string) string {
	if contextPrefix.MatchString(subject) {
		return subject
	}
	prefix, _ := splitContext(parent)
	return prefix + subject
}

// ParseVersion reads SUBJECT[:VERSION].
func ParseVersion(text string) (Version, error) {
	prefix, name := splitContext(text)
	parts := versionSuffix.FindStringSubmatch(name)
	switch {
	case name == "":
		return Version{}, fmt.Errorf("%q names no subject", text)
	case parts == nil:
		return Version{Subject: prefix + name}, nil
	case parts[2] == "latest":
		return Version{prefix + parts[1], Latest}, nil
	}
	number, err := strconv.ParseInt(parts[2], 10, 32)
	if err != nil || number < 1 {
		return Version{}, fmt.Errorf("the version in %q must be latest, or a number from 1", text)
	}
	return Version{prefix + parts[1], int(number)}, nil
}

func (v Version) String() string {
	if v.Number <= 0 {
		return v.Subject
	}
	return fmt.Sprint(v.Subject, ":", v.Number)
}

// Get returns a version, or the latest one if it has no number.
func (r *Registry) Get(ctx context.Context, v Version) (sr.SubjectSchema, error) {
	if v.Number == 0 {
		v.Number = Latest
	}
	if v.Subject == "." || v.Subject == ".." {
		v.Subject = ":.:" + v.Subject // no path can hold these, unless they name their context
	}
	found, err := r.client.SchemaByVersion(ctx, v.Subject, v.Number)
	return found, explain(ctx, err)
}

// WithDeleted makes the requests under a context see soft-deleted versions too.
func WithDeleted(ctx context.Context) context.Context { return sr.WithParams(ctx, sr.ShowDeleted) }
