package registry

import (
	"encoding/json"
	"maps"
	"slices"
)

// avroType is a node of a schema. A named one may be reached by several paths, and from itself.
type avroType struct {
	kind            string
	name, namespace string
	aliases         []string
	// attributes are written as they are: a doc, a size, a logical type, an enum's default.
	attributes map[string]any
	symbols    []string
	fields     []*avroField
	// parts are a union's branches, or the one type of an array's or a map's elements.
	parts []*avroType
}

type avroField struct {
	name       string
	typ        *avroType
	aliases    []string
	hasDefault bool
	attributes map[string]any
}

func (a *avroType) fullName() string {
	if a.namespace == "" {
		return a.name
	}
	return a.namespace + "." + a.name
}

// places returns every place in a schema that holds a type, the root's included.
func places(root **avroType) []**avroType {
	all, seen := []**avroType{root}, map[*avroType]bool{}
	for i := 0; i < len(all); i++ {
		if a := *all[i]; !seen[a] {
			seen[a] = true
			for _, field := range a.fields {
				all = append(all, &field.typ)
			}
			for part := range a.parts {
				all = append(all, &a.parts[part])
			}
		}
	}
	return all
}

func (a *avroType) String() string {
	text, err := json.Marshal(a.toJSON("", map[*avroType]bool{}, nil))
	if err != nil {
		panic(err) // it holds only maps, slices and scalars
	}
	return string(text)
}

// unnameable stands for a type with no namespace that is used inside one, for which
// the specification has no syntax. Klamm takes the bare name there, and Java 1.12 does not.
const unnameable = "?"

// toJSON defines each named type at its first use.
func (a *avroType) toJSON(namespace string, defined map[*avroType]bool, within []*avroType) any {
	object := map[string]any{"type": a.kind}
	maps.Copy(object, a.attributes)
	if a.name != "" {
		if defined[a] && a.namespace == namespace {
			return a.name
		} else if defined[a] && a.namespace == "" {
			return unnameable
		} else if defined[a] {
			return a.fullName()
		}
		defined[a], object["name"] = true, a.name
		// There are two ways to write a namespace.
		if a.namespace != "" && len(a.name)%2 == 1 {
			object["name"] = a.fullName()
		} else if a.namespace != namespace {
			object["namespace"] = a.namespace
		}
		if namespace = a.namespace; len(a.aliases) > 0 {
			object["aliases"] = a.aliases
		}
	}
	parts := []any{}
	for _, part := range a.parts {
		parts = append(parts, part.toJSON(namespace, defined, within))
	}
	switch a.kind {
	case "union":
		return parts
	case "array":
		object["items"] = parts[0]
	case "map":
		object["values"] = parts[0]
	case "enum":
		object["symbols"] = a.symbols
	case "record":
		for _, field := range a.fields {
			parts = append(parts, field.toJSON(namespace, defined, append(within, a)))
		}
		object["fields"] = parts
	}
	if len(object) == 1 {
		return a.kind
	}
	return object
}

func (f *avroField) toJSON(namespace string, defined map[*avroType]bool, within []*avroType) any {
	object := map[string]any{"name": f.name, "type": f.typ.toJSON(namespace, defined, within)}
	maps.Copy(object, f.attributes)
	if value, ok := f.typ.example(within); ok && f.hasDefault {
		object["default"] = value
	}
	if len(f.aliases) > 0 {
		object["aliases"] = f.aliases
	}
	return object
}

// example returns a value to serve as a default. There is none that holds a record
// within its own definition, which Java cannot parse.
func (a *avroType) example(within []*avroType) (value any, ok bool) {
	switch a.kind {
	case "union":
		return a.parts[0].example(within)
	case "enum":
		return a.symbols[0], true
	case "fixed":
		return string(slices.Repeat([]rune{'ÿ'}, a.attributes["size"].(int))), true
	case "record":
		if slices.Contains(within, a) {
			return nil, false
		}
		object := map[string]any{}
		for _, field := range a.fields {
			if object[field.name], ok = field.typ.example(append(within, a)); !ok {
				return nil, false
			}
		}
		return object, true
	}
	return map[string]any{
		"null": nil, "boolean": true, "int": -7, "long": 1 << 40, "float": 1.5, "double": 1e21,
		"bytes": "\x00ÿ", "string": "<\"Zürich\"\n>", "array": []any{}, "map": map[string]any{},
	}[a.kind], true
}
