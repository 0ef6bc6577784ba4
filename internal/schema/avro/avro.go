// Package avro is the schema language of Apache Avro.
//
// twmb/avro judges whether a new schema is valid, and writes Avro's binary encoding.
// The rest works on a tree of this package's own, where that library falls short of a
// registry's needs. It forgets the order of properties, which is part of the text
// that registries compare. Its verdicts on compatibility are not those of Apache Avro's
// Java library. It drops JSON fields that a schema lacks. And it decodes into Go
// values, which a few bytes can make enormous.
package avro

import (
	"fmt"
	"sync"

	"github.com/twmb/avro"

	"github.com/klamm/klamm/internal/schema"
)

// Schema implements [schema.Schema].
type Schema struct {
	root *node
	// imported holds the full names of the imports, which the text only mentions.
	imported  []string
	canonical func() string
	encoder   func() (*avro.Schema, error)
}

// Parse reads a schema. As in Java, its JSON may have comments.
func Parse(source schema.Source) (schema.Schema, error) {
	p := newParser()
	s := &Schema{}
	for _, imported := range source.Imports {
		root, err := p.parse(imported.Text)
		if err != nil {
			return nil, fmt.Errorf("in the reference %.200q: %w", imported.Name, err)
		}
		s.imported = append(s.imported, root.fullName())
	}
	var err error
	if s.root, err = p.parse(source.Text); err != nil {
		return nil, err
	}
	if err := p.link(&s.root); err != nil {
		return nil, err
	}
	s.canonical = sync.OnceValue(func() string { return canonical(s.root, s.imported) })
	s.encoder = sync.OnceValues(func() (*avro.Schema, error) {
		return avro.Parse(skeleton(s.root, true), avro.WithLaxNames(nil))
	})
	if !source.Registered {
		if err := s.validate(p.order); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// validate leaves logical types out, since the specification says to ignore an invalid one.
func (s *Schema) validate(named []*node) error {
	if _, err := avro.Parse(skeleton(s.root, false)); err != nil {
		return err
	}
	fitter := newFitter(schema.MaxBytes)
	for _, record := range named {
		for _, f := range record.fields {
			if !f.hasDefault || record.imported {
				continue
			}
			if _, err := fitter.fitDefault(f, 0); err != nil {
				return fmt.Errorf("invalid default for field %s of %s: %w", f.name, record.fullName(), err)
			}
		}
	}
	return nil
}

// Imports returns the full names of the types that a schema's text uses and does not define.
func Imports(text string) ([]string, error) {
	p := newParser()
	if _, err := p.parse(text); err != nil {
		return nil, err
	}
	return p.undefined(), nil
}

// Name implements [schema.Schema].
func (s *Schema) Name() string {
	if s.root.kind != record {
		return ""
	}
	return s.root.fullName()
}

// Canonical implements [schema.Schema].
func (s *Schema) Canonical() string { return s.canonical() }

// Normalized implements [schema.Schema].
func (s *Schema) Normalized() string { return normalized(s.root, s.imported) }

// Format knows "resolved", which spells the imports out.
func (s *Schema) Format(format string) (string, error) {
	if format == "resolved" {
		return canonical(s.root, nil), nil
	}
	return s.Canonical(), nil
}
