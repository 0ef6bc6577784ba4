package jsonschema

import "slices"

// kind is the one thing that a shape demands: the name of a type, or a keyword such as "enum" or "anyOf".
type kind string

const (
	anything kind = "any value"
	nothing  kind = "no value"
	allOf    kind = "allOf"
	anyOf    kind = "anyOf"
	oneOf    kind = "oneOf"
)

// shape is a schema as Confluent's rules see it. One that demands several things is an allOf
// of them, a list of types is an anyOf, and a reference is what it refers to.
type shape struct {
	kind  kind
	node  *node
	parts []*shape
}

func (s *shape) isCombined() bool { return s.kind == allOf || s.isUnion() }
func (s *shape) isUnion() bool    { return s.kind == anyOf || s.kind == oneOf }

func (c *comparison) shape(n *node) *shape {
	if known := c.shapes[n]; known != nil {
		return known
	}
	var parts []*shape
	add := func(present bool, k kind) {
		if present {
			parts = append(parts, &shape{kind: k, node: n})
		}
	}
	add(n.is(false), nothing)
	add(n.enum != nil, "enum")
	add(n.constant != nil, "const")
	add(n.not != nil, "not")
	add(n.condition != nil || n.then != nil || n.otherwise != nil, "if")
	add(n.metaSchemaOf != 0, "a schema")
	for _, ref := range n.references {
		parts = append(parts, c.shape(ref.target))
	}
	for i, branches := range [][]*node{n.allOf, n.anyOf, n.oneOf} {
		if branches != nil {
			parts = append(parts, &shape{kind: []kind{allOf, anyOf, oneOf}[i], node: n, parts: c.distinct(branches)})
		}
	}
	if written, _ := n.keyword("type"); typeOf(written) == "array" && n.types != nil {
		union := &shape{kind: anyOf, node: n}
		for _, name := range n.types {
			union.parts = append(union.parts, &shape{kind: kind(name), node: n})
		}
		parts = append(parts, union)
	} else if n.types != nil {
		add(true, kind(n.types[0]))
	}
	// A type's keywords stand for the type, where that is not named.
	add(n.arrays != nil && !slices.Contains(n.types, "array"), "array")
	add(n.objects != nil && !slices.Contains(n.types, "object"), "object")
	add(n.strings != nil && !slices.Contains(n.types, "string"), "string")
	add(n.numbers != nil && !slices.Contains(n.types, "number") && !slices.Contains(n.types, "integer"), "number")

	switch len(parts) {
	case 0:
		c.shapes[n] = &shape{kind: anything, node: n}
	case 1:
		c.shapes[n] = parts[0]
	default:
		c.shapes[n] = &shape{kind: allOf, node: n, parts: parts}
	}
	return c.shapes[n]
}

// distinct drops the branches that repeat an earlier one.
func (c *comparison) distinct(branches []*node) []*shape {
	var shapes []*shape
	seen := set{}
	for _, branch := range branches {
		if !c.spend(1) {
			break
		}
		key := identity(branch.raw)
		if c.spend(len(key) / 64); !seen[key] {
			seen[key], shapes = true, append(shapes, c.shape(branch))
		}
	}
	return shapes
}
