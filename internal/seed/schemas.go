package seed

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/internal/schema"
)

type declaredSchema struct {
	place
	subject  string
	document *registryclient.Document
	// level is 0 where the file leaves the subject's as it is.
	level sr.CompatibilityLevel
}

// plannedSchema has no id until it is registered.
type plannedSchema struct {
	*registryclient.Document
	id int
}

// inOwnTerms words the advice of package schemas, which is for flags, as a seed file's keys.
var inOwnTerms = strings.NewReplacer("--type ", "type: ", "--import-path", "importPaths")

func (r *reader) schema(node *yaml.Node) declaredSchema {
	before := len(r.mistakes)
	f := r.fields(node, "a schema", "subject", "file", "schema", "type", "importPaths", "compatibility")
	s := declaredSchema{place: r.at(node), subject: r.required(node, f, "subject", "a schema")}
	s.level = choice(r, f["compatibility"], "compatibility", 0, sr.CompatNone, sr.CompatBackward, sr.CompatBackwardTransitive,
		sr.CompatForward, sr.CompatForwardTransitive, sr.CompatFull, sr.CompatFullTransitive)
	var language schema.Type
	if f["type"] != nil || f["schema"] != nil {
		language = schema.Type(choice(r, f["type"], "type", sr.TypeAvro, sr.TypeAvro, sr.TypeProtobuf, sr.TypeJSON).String())
	}
	var importPaths []string
	for _, item := range oneOrMore(f["importPaths"]) {
		importPaths = append(importPaths, r.beside(item, "an import path"))
	}
	var err error
	switch file, inline := f["file"], f["schema"]; {
	case len(r.mistakes) > before:
	case (file == nil) == (inline == nil):
		r.fail(node, "a schema needs either file, with a path, or schema, with its text")
	case file != nil:
		s.place = r.at(file)
		s.document, err = registryclient.Load(r.beside(file, "file"), language, importPaths)
	case inline.Kind == yaml.ScalarNode && strings.TrimSpace(inline.Value) == "":
		r.fail(inline, "the schema is empty")
	default:
		text := bytes.NewBufferString(inline.Value)
		if inline.Kind != yaml.ScalarNode {
			r.json(text, inline)
		}
		if s.place = r.at(inline); len(r.mistakes) == before {
			s.document, err = registryclient.LoadInline(fmt.Sprintf("%s (inline)", s.place), text.String(), language, importPaths)
		}
	}
	if err != nil {
		r.add(s.errorf("%s", inOwnTerms.Replace(err.Error())))
	}
	return s
}

func (p *Plan) planSchemas(ctx context.Context) error {
	if len(p.file.schemas) == 0 {
		return nil
	}
	registry, err := p.reachRegistry()
	if err != nil {
		return err
	}
	var found mistakes
	// These hold what the steps so far will have done to each subject.
	added, levels := map[string][]*registryclient.Document{}, map[string]sr.CompatibilityLevel{}
	for _, s := range p.file.schemas {
		if s.level != 0 {
			if other := levels[s.subject]; other == 0 {
				found.add(p.planLevel(ctx, s))
			} else if other != s.level {
				found.add(s.errorf("the subject %s has been given the compatibility %s above", s.subject, other))
			}
			levels[s.subject] = s.level
		}
		outcomes, err := registry.CheckAfter(ctx, s.subject, s.document, added[s.subject], levels[s.subject])
		if err == nil {
			err = registryclient.Incompatibility(outcomes)
		}
		if err != nil {
			found.add(s.errorf("%w", err))
			continue
		}
		for _, outcome := range outcomes {
			if outcome.Result == registryclient.Unchanged {
				p.show(Keep, "schema", outcome.Subject, fmt.Sprintf("%s is version %d", outcome.File, outcome.Version))
			} else {
				p.show(Create, "schema", outcome.Subject, outcome.File)
			}
		}
		planned := &plannedSchema{s.document, outcomes[len(outcomes)-1].ID}
		if p.latest[s.subject] = planned; outcomes[len(outcomes)-1].Result == registryclient.Unchanged {
			continue
		}
		added[s.subject] = append(added[s.subject], s.document)
		p.later(func(ctx context.Context) error {
			outcomes, err := registry.Add(ctx, s.subject, s.document)
			if err != nil {
				return s.errorf("%w", err)
			}
			planned.id = outcomes[len(outcomes)-1].ID
			return nil
		})
	}
	return found.err()
}

func (p *Plan) planLevel(ctx context.Context, s declaredSchema) error {
	current, err := p.registry.Compatibility(ctx, s.subject)
	if err != nil {
		return s.errorf("%w", err)
	}
	if current.Level == s.level && !current.Inherited {
		p.show(Keep, "compatibility", s.subject, s.level.String())
		return nil
	}
	p.show(Change, "compatibility", s.subject, s.level.String())
	p.later(func(ctx context.Context) error {
		if err := p.registry.SetCompatibility(ctx, s.subject, s.level); err != nil {
			return s.errorf("%w", err)
		}
		return nil
	})
	return nil
}
