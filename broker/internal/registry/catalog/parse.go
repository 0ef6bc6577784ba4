package catalog

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klamm/klamm/internal/schema"
)

const (
	// maxImports bounds a schema's references, with the indirect ones.
	maxImports = 10_000
	// cacheBytes bounds the text of the schemas that are kept parsed, each of which counts at least minCachedBytes.
	cacheBytes, minCachedBytes = 16 << 20, 2 << 10
	// Parsing takes up to 200 times the size of the text, so only maxLargeParses of those over largeBytes run at once.
	largeBytes, maxLargeParses = 64 << 10, 2
)

// ParseFunc reads a schema in one of the languages.
type ParseFunc func(schema.Type, schema.Source) (schema.Schema, error)

// parser parses stored schemas when they are first needed, and forgets the
// earliest when it holds too many. A hit takes no lock.
type parser struct {
	language ParseFunc
	large    chan struct{}
	// limit is cacheBytes, or less in little memory. The latest schema is kept whatever its size.
	limit int

	mu    sync.Mutex
	kept  []keptSchema
	bytes int
}

func (p *parser) parse(language schema.Type, source schema.Source) (schema.Schema, error) {
	if source.Size() > largeBytes {
		p.large <- struct{}{}
		defer func() { <-p.large }()
	}
	return p.language(language, source)
}

type keptSchema struct {
	*stored
	bytes int
}

func (p *parser) keep(s *stored, parsed schema.Schema, bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !s.parsed.CompareAndSwap(nil, &parsed) {
		return
	}
	if expanding, ok := parsed.(schema.Expanding); ok {
		bytes += expanding.Expansion()
	}
	bytes = max(bytes, minCachedBytes)
	p.kept, p.bytes = append(p.kept, keptSchema{s, bytes}), p.bytes+bytes
	for p.bytes > p.limit && len(p.kept) > 1 {
		oldest := p.kept[0]
		oldest.parsed.Store(nil)
		p.kept[0] = keptSchema{}
		p.kept, p.bytes = p.kept[1:], p.bytes-oldest.bytes
	}
}

// Parse returns a version's schema, with its imports resolved. What comes of it,
// its error too, may show the content of those imports: see [State.ImportsVisible].
func (s *State) Parse(v *Version) (schema.Schema, error) {
	if parsed := v.parsed.Load(); parsed != nil {
		return *parsed, nil
	}
	r := resolver{state: s, visible: Everything}
	source, err := r.source(v.Subject, v.Schema)
	if err != nil {
		return nil, err
	}
	source.Registered = true
	parsed, err := s.parser.parse(v.Type, source)
	if err != nil {
		return nil, err
	}
	s.parser.keep(v.stored, parsed, r.bytes)
	return parsed, nil
}

// ImportsVisible reports whether someone may read all that a version refers to.
func (s *State) ImportsVisible(v *Version, visible Visible) bool {
	all := true
	r := resolver{state: s, visible: func(subject string) bool {
		all = all && visible(subject)
		return true
	}}
	_, _ = r.source(v.Subject, v.Schema) // what it cannot resolve cannot be shown either
	return all
}

// Format returns a version's text as the API's format parameter asks for it.
func (s *State) Format(v *Version, format string, visible Visible) (string, error) {
	if format == "" {
		return v.Text, nil
	}
	if !s.ImportsVisible(v, visible) {
		if format == "resolved" {
			return "", Errorf(Forbidden, "The schema refers to a subject that you may not read")
		}
		if _, err := s.Parse(v); err != nil {
			return "", invalidSchema(errHiddenReason)
		}
	}
	parsed, err := s.Parse(v)
	if err != nil {
		return "", invalidSchema(err)
	}
	text, err := parsed.Format(format)
	if err != nil {
		return "", invalidSchema(err)
	}
	return text, nil
}

var errHiddenReason = errors.New("the reason is withheld, since the stored schema refers to a subject that you may not read")

func invalidSchema(err error) error { return Errorf(InvalidSchema, "Invalid schema: %.2000v", err) }

// resolver collects the imports of one schema.
type resolver struct {
	state   *State
	visible Visible

	imports []schema.Import
	// named holds the names that have a text. If two versions go by one name, the first counts.
	named map[string]bool
	path  []*Version
	bytes int
}

func (r *resolver) source(subject string, of Schema) (schema.Source, error) {
	r.bytes, r.named = len(of.Text), map[string]bool{}
	err := r.resolve(subject, of.References)
	return schema.Source{Text: of.Text, Imports: r.imports}, err
}

func (r *resolver) resolve(parent string, references []Reference) error {
	if r.bytes > schema.MaxBytes || len(r.path) > schema.MaxDepth || max(len(r.named), len(references)) > maxImports {
		return fmt.Errorf("with its references it is %w: the limits are %d bytes, %d references and a chain of %d",
			schema.ErrTooComplex, schema.MaxBytes, maxImports, schema.MaxDepth)
	}
	for _, reference := range references {
		subject := Beside(parent, reference.Subject)
		v := r.state.version(subject, reference.Version, true)
		switch {
		case !r.visible(subject) && len(r.path) > 0:
			return errors.New("one of its references refers in turn to a subject that you may not read")
		case !r.visible(subject):
			return fmt.Errorf("it refers to the subject %.300q, which you may not read", subject)
		case v == nil:
			return fmt.Errorf("it refers to version %d of the subject %.300q, which was not found", reference.Version, subject)
		case slices.Contains(r.path, v):
			return fmt.Errorf("its references form a cycle through version %d of the subject %.300q", v.Number, subject)
		case r.named[reference.Name]:
			continue
		}
		r.named[reference.Name], r.path, r.bytes = true, append(r.path, v), r.bytes+len(v.Text)
		if err := r.resolve(v.Subject, v.References); err != nil {
			return err
		}
		r.path, r.imports = r.path[:len(r.path)-1], append(r.imports, schema.Import{Name: reference.Name, Text: v.Text})
	}
	return nil
}
