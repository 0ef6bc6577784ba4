package registryclient

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
)

// maxDocuments bounds a schema with its imports, as Klamm's registry does.
const maxDocuments = 10_000

// Document is the text of a schema, from a file or a registry, with those that it imports.
type Document struct {
	// Origin is a file's path, or SUBJECT:VERSION.
	Origin string

	language schema.Type
	text     string
	// subject is where a file belongs if another imports it.
	subject    string
	registered bool
	imports    []namedImport
}

type namedImport struct {
	name string
	*Document
}

// allImports lists the direct and the indirect imports, each name once, and each after its own imports.
func (d *Document) allImports() (all []namedImport) {
	seen := map[string]bool{}
	var visit func(*Document)
	visit = func(d *Document) {
		for _, imported := range d.imports {
			if !seen[imported.name] {
				seen[imported.name] = true
				visit(imported.Document)
				all = append(all, imported)
			}
		}
	}
	visit(d)
	return all
}

func (d *Document) parse() (schema.Schema, error) {
	source := schema.Source{Text: d.text, Registered: d.registered}
	for _, imported := range d.allImports() {
		source.Imports = append(source.Imports, schema.Import{Name: imported.name, Text: imported.text})
	}
	return serde.Parse(d.language, source)
}

// budget counts the documents of one schema against the limits.
type budget struct{ documents, bytes int }

func (b *budget) spend(d *Document, depth int) error {
	b.documents, b.bytes = b.documents+1, b.bytes+len(d.text)
	if b.documents > maxDocuments || b.bytes > schema.MaxBytes || depth > schema.MaxDepth {
		return fmt.Errorf("with its imports the schema is %w: the limits are %d bytes, %d imports and a chain of %d",
			schema.ErrTooComplex, schema.MaxBytes, maxDocuments, schema.MaxDepth)
	}
	return nil
}

// Fetch returns a version with all that it refers to.
func (r *Registry) Fetch(ctx context.Context, v Version) (*Document, error) {
	found, err := r.Get(ctx, v)
	if err != nil {
		return nil, err
	}
	return r.newFetcher().document(ctx, found, 0)
}

// fetcher follows the references of one schema.
type fetcher struct {
	registry *Registry
	fetched  map[Version]*Document
	budget
}

func (r *Registry) newFetcher() *fetcher {
	return &fetcher{registry: r, fetched: map[Version]*Document{}}
}

func (f *fetcher) document(ctx context.Context, of sr.SubjectSchema, depth int) (*Document, error) {
	d := &Document{Origin: Version{of.Subject, of.Version}.String(), language: schema.Type(of.Type.String()), text: of.Schema.Schema, registered: true}
	if err := f.spend(d, depth); err != nil {
		return nil, err
	}
	for _, reference := range of.References {
		v := Version{beside(of.Subject, reference.Subject), reference.Version}
		if f.fetched[v] == nil {
			found, err := f.registry.Get(WithDeleted(ctx), v)
			if err != nil {
				return nil, fmt.Errorf("its reference %s: %w", v, err)
			}
			if f.fetched[v], err = f.document(ctx, found, depth+1); err != nil {
				return nil, err
			}
		}
		d.imports = append(d.imports, namedImport{reference.Name, f.fetched[v]})
	}
	return d, nil
}
