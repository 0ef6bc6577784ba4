package avro

import "strings"

// kind is one of Avro's types, by its name in a schema.
type kind string

const (
	null    kind = "null"
	boolean kind = "boolean"
	int32s  kind = "int"
	int64s  kind = "long"
	float   kind = "float"
	double  kind = "double"
	binary  kind = "bytes"
	text    kind = "string"

	record  kind = "record"
	enum    kind = "enum"
	fixed   kind = "fixed"
	array   kind = "array"
	mapping kind = "map"
	union   kind = "union"
)

func (k kind) primitive() bool {
	switch k {
	case null, boolean, int32s, int64s, float, double, binary, text:
		return true
	}
	return false
}

func (k kind) named() bool { return k == record || k == enum || k == fixed }

// node is one type. A named type is one node, however often it is used, so the nodes may form cycles.
type node struct {
	kind  kind
	props object

	name
	doc      *string
	aliases  []name
	imported bool
	// bare says that a use of a name was written with no namespace.
	bare bool

	isError bool
	fields  []*field

	symbols       []string
	defaultSymbol *string

	size int
	// element is an array's items or a map's values.
	element  *node
	branches []*node
}

type field struct {
	name         string
	typ          *node
	doc          *string
	hasDefault   bool
	defaultValue any
	order        string
	aliases      []string
	props        object
}

// name is a type's name within its namespace, which may be empty.
type name struct{ namespace, simple string }

func parseName(written, enclosing string) name {
	if dot := strings.LastIndexByte(written, '.'); dot >= 0 {
		return name{written[:dot], written[dot+1:]}
	}
	return name{enclosing, written}
}

func (n name) fullName() string {
	if n.namespace == "" {
		return n.simple
	}
	return n.namespace + "." + n.simple
}

// within is the shortest way to write the name inside a namespace.
func (n name) within(namespace string) string {
	k := kind(n.simple)
	if n.namespace != namespace || k.primitive() || k.named() || k == array || k == mapping || k == union {
		return n.fullName()
	}
	return n.simple
}

// tag is what a union calls the type.
func (n *node) tag() string {
	if n.kind.named() {
		return n.fullName()
	}
	return string(n.kind)
}

// children returns the places that hold the types directly inside this one.
func (n *node) children() (places []**node) {
	for _, f := range n.fields {
		places = append(places, &f.typ)
	}
	for i := range n.branches {
		places = append(places, &n.branches[i])
	}
	if n.element != nil {
		places = append(places, &n.element)
	}
	return places
}

// maxDecimalDigits is far above what any database holds, and keeps arithmetic on a decimal quick.
const maxDecimalDigits = 1000

// decimalScale returns the scale, if the type is a valid decimal.
func (n *node) decimalScale() (scale int, ok bool) {
	if n.kind != binary && n.kind != fixed || n.props.get("logicalType") != "decimal" {
		return 0, false
	}
	precision, _ := wholeNumber(n.props.get("precision"))
	scale, _ = wholeNumber(n.props.get("scale"))
	fits := n.kind == binary || float64(precision) <= 0.30103*float64(8*n.size-1)
	return scale, fits && 0 < precision && precision <= maxDecimalDigits && 0 <= scale && scale <= precision
}

// calendarType returns the logical type of a date or a timestamp, or else nothing.
func (n *node) calendarType() string {
	logical, _ := n.props.get("logicalType").(string)
	switch strings.TrimPrefix(logical, "local-") {
	case "timestamp-millis", "timestamp-micros", "timestamp-nanos":
		if n.kind == int64s {
			return logical
		}
	case "date":
		if n.kind == int32s && logical == "date" {
			return logical
		}
	}
	return ""
}
