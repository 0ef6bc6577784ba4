package avro

import (
	"slices"
	"strings"
)

// printer turns nodes back into JSON. It defines each named type at its first use.
type printer struct {
	known map[string]bool
	// sorts puts properties and aliases in order.
	sorts bool
	// only, if set, is the one named type to define.
	only *node
}

func newPrinter(known []string) *printer {
	p := &printer{known: map[string]bool{}}
	for _, fullName := range known {
		p.known[fullName] = true
	}
	return p
}

// canonical is the text that Java's Schema.toString gives, with the imported types left as names.
func canonical(root *node, imported []string) string {
	return string(appendJSON(nil, newPrinter(imported).node(root, "")))
}

// normalized is canonical with properties and aliases in order.
func normalized(root *node, imported []string) string {
	p := newPrinter(imported)
	p.sorts = true
	return string(appendJSON(nil, p.node(root, "")))
}

// definition is a named type's own text, with the named types inside it left as names.
func definition(n *node) string {
	p := newPrinter(nil)
	p.only = n
	return string(appendJSON(nil, p.node(n, "")))
}

func (p *printer) node(n *node, namespace string) any {
	switch {
	case n.kind == "" || n.kind.named() && (p.known[n.fullName()] || p.only != nil && p.only != n):
		return n.within(namespace)
	case n.kind.primitive() && len(n.props) == 0:
		return string(n.kind)
	case n.kind == union:
		return each(n.branches, func(branch *node) any { return p.node(branch, namespace) })
	}
	o := object{{"type", string(n.kind)}}
	if n.isError && !p.sorts {
		o[0].value = "error"
	}
	if n.kind.named() {
		p.known[n.fullName()] = true
		o = append(o, member{"name", n.simple})
		if n.namespace != namespace {
			o = append(o, member{"namespace", n.namespace})
		}
		if n.doc != nil && (*n.doc != "" || !p.sorts) {
			o = append(o, member{"doc", *n.doc})
		}
	}
	switch n.kind {
	case record:
		o = append(o, member{"fields", each(n.fields, func(f *field) any { return p.field(f, n.namespace) })})
	case enum:
		if o = append(o, member{"symbols", each(n.symbols, asValue)}); n.defaultSymbol != nil {
			o = append(o, member{"default", *n.defaultSymbol})
		}
	case fixed:
		o = append(o, member{"size", n.size})
	case array:
		o = append(o, member{"items", p.node(n.element, namespace)})
	case mapping:
		o = append(o, member{"values", p.node(n.element, namespace)})
	}
	o = append(o, p.props(n)...)
	aliases := slices.Clone(n.aliases)
	if p.sorts {
		slices.SortFunc(aliases, func(a, b name) int { return strings.Compare(a.fullName(), b.fullName()) })
	}
	if len(aliases) > 0 {
		o = append(o, member{"aliases", each(aliases, func(alias name) any { return alias.within(n.namespace) })})
	}
	return o
}

// props sorts as Confluent's registry does, which leads with the logical type.
func (p *printer) props(n *node) object {
	if !p.sorts {
		return n.props
	}
	leading := []string{"logicalType"}
	if scale, ok := n.decimalScale(); ok && scale != 0 {
		leading = append(leading, "precision", "scale")
	} else if ok {
		leading = append(leading, "precision")
	} else if logical := n.props.text("logicalType"); n.calendarType() == "" && (logical == nil || !slices.Contains([]string{"uuid", "time-millis", "time-micros", "duration", "big-decimal"}, *logical)) {
		leading = nil
	}
	var props object
	for _, key := range leading {
		props = append(props, member{key, n.props.get(key)})
	}
	return append(props, n.props.without(leading...).sorted()...)
}

func (p *printer) field(f *field, namespace string) object {
	o := object{{"name", f.name}, {"type", p.node(f.typ, namespace)}}
	if f.doc != nil {
		o = append(o, member{"doc", *f.doc})
	}
	if f.hasDefault {
		o = append(o, member{"default", f.defaultValue})
	}
	if f.order != "ascending" {
		o = append(o, member{"order", f.order})
	}
	aliases, props := f.aliases, f.props
	if p.sorts {
		aliases, props = slices.Sorted(slices.Values(aliases)), props.sorted()
	}
	if len(aliases) > 0 {
		o = append(o, member{"aliases", each(aliases, asValue)})
	}
	return append(o, props...)
}

// skeleton is a schema's text with only what shapes its data, and the logical types
// that the encoder converts to, if they are wanted.
func skeleton(root *node, logicalTypes bool) string {
	copies := map[*node]*node{}
	var strip func(*node) *node
	strip = func(n *node) *node {
		if copies[n] != nil {
			return copies[n]
		}
		bare := &node{kind: n.kind, name: n.name, symbols: n.symbols, defaultSymbol: n.defaultSymbol, size: n.size}
		copies[n] = bare
		if scale, ok := n.decimalScale(); ok && logicalTypes {
			bare.props = object{{"logicalType", "decimal"}, {"precision", n.props.get("precision")}, {"scale", scale}}
		} else if logical := n.calendarType(); logical != "" && logicalTypes {
			bare.props = object{{"logicalType", logical}}
		}
		for _, f := range n.fields {
			bare.fields = append(bare.fields, &field{name: f.name, typ: strip(f.typ), order: f.order})
		}
		for _, branch := range n.branches {
			bare.branches = append(bare.branches, strip(branch))
		}
		if n.element != nil {
			bare.element = strip(n.element)
		}
		return bare
	}
	return canonical(strip(root), nil)
}

func each[T any](items []T, convert func(T) any) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return values
}

func asValue(s string) any { return s }
