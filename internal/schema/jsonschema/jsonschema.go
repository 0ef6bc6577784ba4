// Package jsonschema is the registry's JSON Schema, in drafts 4, 6, 7, 2019-09 and 2020-12.
//
// A schema is compiled to a graph of nodes that no longer depends on the draft. The
// compatibility check and the validator both work on that graph.
//
// The validator is not a library's, because none fits a broker's produce path.
// santhosh-tekuri/jsonschema compiles its meta-schemas whenever the program starts, which takes
// 8 ms. google/jsonschema-go starts quickly, but holds bounds as float64, refuses patterns with
// lookahead, and knows two of the five drafts. Neither can bound the work for one record.
package jsonschema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/klamm/klamm/internal/schema"
)

type parsed struct {
	root        *node
	name        string
	canonical   string
	normalized  func() string
	patternSize int
}

// Parse compiles a schema with its imports. Without $schema it is taken as draft 7, and an import as its importer's draft.
func Parse(source schema.Source) (schema.Schema, error) {
	if source.Size() > schema.MaxBytes {
		return nil, errTooLong()
	}
	c := newCompiler()
	root, err := c.document("", source.Text, nil)
	if err != nil {
		return nil, err
	}
	for _, imported := range source.Imports {
		if _, err := c.document(imported.Name, imported.Text, root.resource); err != nil {
			return nil, fmt.Errorf("reference %q: %w", imported.Name, err)
		}
	}
	if err := c.link(root); err != nil {
		return nil, err
	}
	keywords, _ := root.raw.(object)
	title, _ := keywords["title"].(string)
	return &parsed{
		root:        root,
		name:        title,
		patternSize: c.patternSize,
		canonical:   compact(withoutBOM(source.Text)),
		normalized:  sync.OnceValue(func() string { return string(appendSorted(nil, root.raw, appendAsWritten)) }),
	}, nil
}

// Imports lists the other documents that a schema refers to, as its $refs write them, without fragments.
func Imports(text string) ([]string, error) {
	if len(text) > schema.MaxBytes {
		return nil, errTooLong()
	}
	c := newCompiler()
	if _, err := c.document("", text, nil); err != nil {
		return nil, err
	}
	var names []string
	// Following a reference can add to the list, by reaching a schema below an unknown keyword.
	for i := 0; i < len(c.references); i++ {
		name, _, _ := strings.Cut(c.references[i].uri, "#")
		if c.findResource(c.references[i].from, name) == nil && draftOf(name) == 0 {
			names = append(names, name)
		} else {
			_, _ = c.resolve(c.references[i]) // Parse reports one that leads nowhere.
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (p *parsed) Name() string                  { return p.name }
func (p *parsed) Canonical() string             { return p.canonical }
func (p *parsed) Normalized() string            { return p.normalized() }
func (p *parsed) Format(string) (string, error) { return p.canonical, nil }

// Expansion implements [schema.Expanding]: a pattern's repetitions are written out when it is compiled,
// and each instruction takes about as much memory as four bytes of a schema do.
func (p *parsed) Expansion() int { return 4 * p.patternSize }

func (p *parsed) Check(payload []byte, _ []int) error {
	value, err := decode(payload)
	if err != nil {
		return err
	}
	return validate(p.root, value, len(payload))
}

func (p *parsed) Decode(payload []byte, _ []int) ([]byte, error) {
	if err := p.Check(payload, nil); err != nil {
		return nil, err
	}
	return withoutSpace(payload)
}

func (p *parsed) Encode(text []byte, _ []int) ([]byte, error) {
	return p.Decode(bytes.TrimPrefix(text, []byte(byteOrderMark)), nil)
}
