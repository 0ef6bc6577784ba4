package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/klamm/klamm/internal/schema"
)

// parser builds the nodes of a schema and its imports. A name may be used before
// it is defined, so a use is a node with no kind until link replaces it.
type parser struct {
	defined map[string]*node
	// order holds the named types, as they were defined.
	order []*node
	uses  []*node
	bytes int
}

func newParser() *parser { return &parser{defined: map[string]*node{}} }

func (p *parser) parse(source string) (*node, error) {
	if p.bytes += len(source); p.bytes > schema.MaxBytes {
		return nil, fmt.Errorf("the schema is %w: it has over %d bytes", schema.ErrTooComplex, schema.MaxBytes)
	}
	for _, earlier := range slices.Backward(p.order) {
		if earlier.imported {
			break
		}
		earlier.imported = true
	}
	value, err := readJSON(jsonc.ToJSON([]byte(source)))
	if err != nil {
		return nil, err
	}
	return p.node(value, "")
}

func (p *parser) node(value any, namespace string) (*node, error) {
	switch value := value.(type) {
	case string:
		if kind(value).primitive() {
			return &node{kind: kind(value)}, nil
		}
		use := &node{name: parseName(value, namespace), bare: !strings.Contains(value, ".")}
		p.uses = append(p.uses, use)
		return use, nil
	case []any:
		n := &node{kind: union}
		for _, item := range value {
			branch, err := p.node(item, namespace)
			if err != nil {
				return nil, err
			}
			n.branches = append(n.branches, branch)
		}
		return n, nil
	case object:
		return p.object(value, namespace)
	}
	return nil, fmt.Errorf("%.100s is not a type", appendJSON(nil, value))
}

func (p *parser) object(o object, namespace string) (n *node, err error) {
	written := o.text("type")
	if written == nil {
		return nil, fmt.Errorf(`%.200s has no "type" that is a name`, appendJSON(nil, o))
	}
	n = &node{kind: kind(*written), props: o.without("type", "name", "namespace", "doc", "aliases", "fields", "symbols", "size", "items", "values")}
	if *written == "error" {
		n.kind, n.isError = record, true
	}
	switch {
	case n.kind.primitive():
	case n.kind.named():
		err = p.define(n, o, namespace)
	case n.kind == array || n.kind == mapping:
		key := map[kind]string{array: "items", mapping: "values"}[n.kind]
		if o.get(key) == nil {
			return nil, fmt.Errorf("the %s has no %q", n.kind, key)
		}
		n.element, err = p.node(o.get(key), namespace)
	default:
		return p.node(*written, namespace)
	}
	return n, err
}

func (p *parser) define(n *node, o object, namespace string) error {
	if own := o.text("namespace"); own != nil {
		namespace = *own
	}
	written := o.text("name")
	if written == nil {
		return fmt.Errorf(`the %s has no "name"`, n.kind)
	}
	n.name, n.doc = parseName(*written, namespace), o.text("doc")
	aliases, err := texts(o, "aliases")
	for _, alias := range aliases {
		n.aliases = append(n.aliases, parseName(alias, n.namespace))
	}
	n.aliases = distinct(n.aliases)
	if err == nil {
		err = p.body(n, o)
	}
	if err != nil {
		return fmt.Errorf("%s %.200s: %w", n.kind, n.fullName(), err)
	}
	// Two imports may each spell out a type that they share.
	if earlier := p.defined[n.fullName()]; earlier == nil {
		p.defined[n.fullName()], p.order = n, append(p.order, n)
	} else if !earlier.imported || definition(earlier) != definition(n) {
		return fmt.Errorf("%.200s is defined twice", n.fullName())
	} else {
		*n = node{name: n.name}
		p.uses = append(p.uses, n)
	}
	return nil
}

func (p *parser) body(n *node, o object) (err error) {
	switch n.kind {
	case fixed:
		var whole bool
		if n.size, whole = wholeNumber(o.get("size")); !whole || n.size < 0 {
			return errors.New(`"size" must be a whole number, 0 or more`)
		}
	case enum:
		if o.get("symbols") == nil {
			return errors.New(`it has no "symbols"`)
		}
		n.props, n.defaultSymbol = n.props.without("default"), o.text("default")
		n.symbols, err = texts(o, "symbols")
	default:
		items, ok := o.get("fields").([]any)
		if !ok {
			return errors.New(`it has no array of "fields"`)
		}
		for _, item := range items {
			f, err := p.field(item, n.namespace)
			if err != nil {
				return err
			}
			n.fields = append(n.fields, f)
		}
	}
	return err
}

func (p *parser) field(value any, namespace string) (_ *field, err error) {
	o, _ := value.(object)
	if o.text("name") == nil || o.get("type") == nil {
		return nil, fmt.Errorf(`the field %.200s needs a "name" and a "type"`, appendJSON(nil, value))
	}
	f := &field{name: *o.text("name"), doc: o.text("doc"), order: "ascending", props: o.without("name", "type", "doc", "default", "order", "aliases")}
	if order, set := o.lookup("order"); set {
		if f.order = strings.ToLower(fmt.Sprint(order)); !slices.Contains([]string{"ascending", "descending", "ignore"}, f.order) {
			return nil, fmt.Errorf(`field %.200s: "order" must be ascending, descending or ignore`, f.name)
		}
	}
	if f.aliases, err = texts(o, "aliases"); err == nil {
		f.typ, err = p.node(o.get("type"), namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("field %.200s: %w", f.name, err)
	}
	f.aliases = distinct(f.aliases)
	f.defaultValue, f.hasDefault = o.lookup("default")
	// Java reads the default of a float from a string too.
	if quoted, ok := f.defaultValue.(string); ok && (f.typ.kind == float || f.typ.kind == double) {
		if number, err := strconv.ParseFloat(quoted, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			f.defaultValue = json.Number(strconv.FormatFloat(number, 'e', -1, 64))
		}
	}
	return f, nil
}

// texts reads an optional array of strings.
func texts(o object, key string) (all []string, err error) {
	value, set := o.lookup(key)
	items, ok := value.([]any)
	for _, item := range items {
		one, isText := item.(string)
		all, ok = append(all, one), ok && isText
	}
	if set && !ok {
		return nil, fmt.Errorf("%q must be an array of strings", key)
	}
	return all, nil
}

// distinct keeps the first of each alias, as Java does.
func distinct[T comparable](aliases []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(aliases, func(alias T) bool {
		repeated := seen[alias]
		seen[alias] = true
		return repeated
	})
}

// resolve finds what a use means. A bare name may also be of a type with no namespace.
func (p *parser) resolve(use *node) *node {
	if found := p.defined[use.fullName()]; found != nil || !use.bare {
		return found
	}
	return p.defined[use.simple]
}

func (p *parser) undefined() (names []string) {
	for _, use := range p.uses {
		if p.resolve(use) == nil {
			names = append(names, use.fullName())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// link puts each named type in the place of its uses, in all that the root reaches.
func (p *parser) link(root **node) error {
	if names := p.undefined(); len(names) > 0 {
		return fmt.Errorf("%.200q is not a type that is defined here or in a reference", names[0])
	}
	seen := map[*node]bool{}
	var visit func(place **node, depth int) error
	visit = func(place **node, depth int) error {
		if (*place).kind == "" {
			*place = p.resolve(*place)
		}
		if seen[*place] {
			return nil
		}
		if seen[*place] = true; depth > schema.MaxDepth {
			return fmt.Errorf("the schema is %w", schema.ErrTooComplex)
		}
		for _, child := range (*place).children() {
			if err := visit(child, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(root, 0)
}
