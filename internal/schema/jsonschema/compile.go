package jsonschema

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"strings"

	"github.com/klamm/klamm/internal/schema"
)

// compiler makes the nodes of one schema and its imports.
type compiler struct {
	// resources has each resource under its URI, and imports each import under its name.
	resources, imports map[string]*resource
	// compiled finds a node by the address of its JSON object.
	compiled    map[uintptr]*node
	references  []*reference
	nodes       int
	patterns    map[string]*pattern
	patternSize int
}

func newCompiler() *compiler {
	return &compiler{resources: map[string]*resource{}, imports: map[string]*resource{}, compiled: map[uintptr]*node{}, patterns: map[string]*pattern{}}
}

func newResource(base *url.URL, d draft) *resource {
	return &resource{base: base, draft: d, anchors: map[string]*node{}, dynamicAnchors: map[string]*node{}}
}

// document compiles the schema itself, whose importer is nil, or an import.
func (c *compiler) document(name, text string, importer *resource) (*node, error) {
	raw, err := decode(withoutBOM(text))
	if err != nil {
		return nil, err
	}
	// Nothing is loaded from this base. It only gives relative references something to be relative to.
	r := newResource(&url.URL{Scheme: "schema", Host: "registry", Path: "/"}, draft7)
	if importer != nil {
		r.base, r.draft = importer.base, importer.draft
		// A name that is no URI can still be matched as it is written.
		if base, err := resolveURI(importer.base, name); err == nil {
			r.base = base
		}
		c.imports[path.Clean(strings.TrimSuffix(name, "#"))] = r
	}
	retrievedFrom := r.base
	root, err := c.compile(raw, r)
	if err != nil {
		return nil, err
	}
	c.register(retrievedFrom, r)
	return root, nil
}

// register keeps the first resource that claims a URI.
func (c *compiler) register(uri *url.URL, r *resource) {
	if key := uri.String(); c.resources[key] == nil {
		c.resources[key] = r
	}
}

// resolveURI gives an absolute URI without a fragment.
func resolveURI(base *url.URL, uri string) (*url.URL, error) {
	uri, _, _ = strings.Cut(uri, "#")
	resolved, err := base.Parse(uri)
	if err == nil && len(resolved.String()) > maxURIBytes {
		return nil, tooComplex("a URI may have %d bytes", maxURIBytes)
	}
	return resolved, err
}

func (c *compiler) compile(raw any, r *resource) (*node, error) {
	if c.nodes++; c.nodes > maxNodes {
		return nil, tooComplex("a schema with its imports may have %d subschemas", maxNodes)
	}
	n := &node{raw: raw, resource: r}
	r.root = cmp.Or(r.root, n)
	switch raw := raw.(type) {
	case bool:
		return n, nil
	case object:
		if known := c.compiled[address(raw)]; known != nil {
			return known, nil
		}
		c.compiled[address(raw)] = n
		k := &keywords{compiler: c, node: n, raw: raw}
		k.read()
		return n, k.err
	}
	return nil, errors.New("a schema must be an object or a boolean")
}

func address(o object) uintptr { return reflect.ValueOf(o).Pointer() }

// keywordError is a fault in a schema, with the path to it.
type keywordError struct {
	path  string
	cause error
}

func (e *keywordError) Error() string { return fmt.Sprintf("at %.300q: %v", "#"+e.path, e.cause) }
func (e *keywordError) Unwrap() error { return e.cause }

// link resolves the references that can be reached from root. Others may lead nowhere, as in Confluent's registry.
func (c *compiler) link(root *node) error {
	var reached []*node
	seen, entered := map[*node]bool{}, map[*resource]bool{}
	reach := func(n *node) {
		if !seen[n] {
			seen[n], reached = true, append(reached, n)
		}
	}
	reach(root)
	for i := 0; i < len(reached); i++ {
		n := reached[i]
		for _, child := range n.children {
			reach(child)
		}
		if !entered[n.resource] {
			entered[n.resource] = true
			for _, name := range sortedKeys(n.resource.dynamicAnchors) {
				reach(n.resource.dynamicAnchors[name])
			}
		}
		for _, ref := range n.references {
			target, err := c.resolve(ref)
			if err != nil {
				return fmt.Errorf("$ref %q: %w", ref.uri, err)
			}
			ref.target = target
			ref.dynamic = ref.dynamic && target.resource.dynamicAnchors[ref.anchor] == target
			reach(target)
		}
	}
	heights := map[*node]int{}
	for _, n := range reached {
		if inPlaceHeight(n, heights, 0) > schema.MaxDepth {
			return tooComplex("references lead in a circle without entering a property or an item, or more than %d deep", schema.MaxDepth)
		}
	}
	return nil
}

// inPlaceHeight gives the longest chain of subschemas that apply to the same value as n. For a circle it is past the limit.
func inPlaceHeight(n *node, heights map[*node]int, depth int) int {
	if n == nil {
		return 0
	}
	if height, known := heights[n]; known {
		return height
	}
	heights[n] = schema.MaxDepth + 1
	if depth > schema.MaxDepth {
		return heights[n]
	}
	next := []*node{n.not, n.condition, n.then, n.otherwise}
	next = append(append(append(next, n.allOf...), n.anyOf...), n.oneOf...)
	for _, ref := range n.references {
		next = append(next, ref.target)
	}
	if n.objects != nil {
		for _, dependent := range n.objects.dependentSchemas {
			next = append(next, dependent)
		}
	}
	height := 0
	for _, other := range next {
		height = max(height, inPlaceHeight(other, heights, depth+1))
	}
	heights[n] = height + 1
	return height + 1
}
