package registry

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}
	namespaces = []string{"", "shop", "shop", "shop.eu"}
	promotions = map[string][]string{"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"}, "string": {"bytes"}, "bytes": {"string"}}
	// logicalTypes are by the type that they annotate. One is unknown to Avro, and one decimal is invalid.
	logicalTypes = map[string][]map[string]any{
		"int":    {{"logicalType": "date"}, {"logicalType": "time-millis"}},
		"long":   {{"logicalType": "timestamp-millis"}, {"logicalType": "timestamp-micros"}, {"logicalType": "local-timestamp-nanos"}},
		"string": {{"logicalType": "uuid"}, {"logicalType": "postcode"}, {"avro.java.string": "String"}},
		"bytes":  {{"logicalType": "decimal", "precision": 9, "scale": 2}, {"logicalType": "decimal", "precision": 4}, {"logicalType": "decimal", "precision": 1, "scale": 3}},
		"fixed":  {{"logicalType": "decimal", "precision": 2, "scale": 1}, {"logicalType": "duration"}},
	}
	remarks = []map[string]any{{"doc": "Größe\tin \"m²\" 😀"}, {"doc": ""}, {"owner": map[string]any{"team": "a/b", "since": 2019, "share": 0.25, "tags": []any{true, nil}}}}
)

// generator makes a random schema, and changes it as people do and as they should not.
type generator struct {
	*rand.Rand
	names int
	named []*avroType
}

// avroPair returns a schema and a mutation of it. A few are invalid, such as a union with two arrays.
func avroPair(seed uint64, number int) [2]string {
	for luck := rand.New(rand.NewPCG(seed, uint64(number))); ; {
		g := &generator{Rand: luck}
		root := g.anyType(2)
		if root.kind != "record" && !g.oneIn(5) {
			root = g.record(3)
		}
		if pair := g.mutated(root); !strings.Contains(pair[0]+pair[1], unnameable) {
			return pair
		}
	}
}

func (g *generator) mutated(root *avroType) [2]string {
	original := root.String()
	for left := 1 + g.IntN(3); left > 0 || root.String() == original; left-- {
		g.mutate(pick(g, places(&root)))
	}
	return [2]string{original, root.String()}
}

func pick[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) newName(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) remark() map[string]any {
	if g.oneIn(6) {
		return maps.Clone(pick(g, remarks))
	}
	return map[string]any{}
}

func (g *generator) newNamed(kind string) *avroType {
	a := &avroType{kind: kind, name: g.newName(pick(g, []string{"T", "Ty"})), namespace: pick(g, namespaces), attributes: g.remark()}
	g.named = append(g.named, a)
	return a
}

func (g *generator) annotated(a *avroType) *avroType {
	if choices := logicalTypes[a.kind]; choices != nil && g.oneIn(3) {
		maps.Copy(a.attributes, pick(g, choices))
	}
	return a
}

func (g *generator) primitive(kind string) *avroType {
	return g.annotated(&avroType{kind: kind, attributes: map[string]any{}})
}

func (g *generator) anyType(depth int) *avroType {
	switch choice := g.IntN(12); {
	case choice == 0:
		a := g.newNamed("enum")
		if a.symbols = []string{"A", "B", "C"}[:1+g.IntN(3)]; g.oneIn(3) {
			a.attributes["default"] = "A"
		}
		return a
	case choice == 1:
		a := g.newNamed("fixed")
		a.attributes["size"] = pick(g, []int{2, 12})
		return g.annotated(a)
	case choice == 2 && len(g.named) > 0:
		// This is a recursion if the type is a record that is still being made.
		return &avroType{kind: "union", parts: []*avroType{g.primitive("null"), pick(g, g.named)}}
	case depth <= 0 || choice > 7:
		return g.primitive(pick(g, primitives))
	case choice < 5:
		return g.record(depth)
	case choice == 5:
		return &avroType{kind: pick(g, []string{"array", "map"}), parts: []*avroType{g.anyType(depth - 1)}}
	}
	union := &avroType{kind: "union", parts: []*avroType{g.primitive(pick(g, primitives))}}
	for range g.IntN(4) {
		g.addBranch(union, g.anyType(depth-1))
	}
	return union
}

func (g *generator) addBranch(union, branch *avroType) {
	clashes := func(other *avroType) bool { return other.kind == branch.kind && other.name == branch.name }
	if branch.kind != "union" && !slices.ContainsFunc(union.parts, clashes) {
		union.parts = slices.Insert(union.parts, g.IntN(len(union.parts)+1), branch)
	}
}

func (g *generator) record(depth int) *avroType {
	a := g.newNamed("record")
	for range 1 + g.IntN(4) {
		a.fields = append(a.fields, g.field(depth-1))
	}
	return a
}

func (g *generator) field(depth int) *avroField {
	f := &avroField{name: g.newName("f"), typ: g.anyType(depth), hasDefault: g.oneIn(2), attributes: g.remark()}
	if g.oneIn(10) {
		f.attributes["order"] = pick(g, []string{"ascending", "descending", "ignore"})
	}
	return f
}

func (g *generator) mutate(place **avroType) {
	switch a := *place; {
	case g.oneIn(12):
		*place = g.anyType(1)
	case a.kind != "union" && g.oneIn(8):
		*place = &avroType{kind: "union", parts: []*avroType{a}}
		g.addBranch(*place, g.anyType(1))
	case a.name != "" && g.oneIn(3):
		g.rename(a)
	case a.kind == "record":
		g.mutateFields(a)
	case a.kind == "enum":
		g.mutateSymbols(a)
	case a.kind == "fixed":
		a.attributes["size"] = pick(g, []int{2, 3, 12})
	case a.kind == "union":
		g.mutateBranches(place)
	case a.kind == "array":
		a.kind = "map"
	case promotions[a.kind] != nil:
		*place = g.primitive(pick(g, append([]string{a.kind}, promotions[a.kind]...)))
	}
}

func (g *generator) rename(a *avroType) {
	aliases := []string{a.fullName(), a.name, "." + a.name, "other." + a.name}
	if !g.oneIn(3) {
		a.name = g.newName("Renamed")
	}
	if g.oneIn(2) {
		a.namespace = pick(g, namespaces)
	}
	for range g.IntN(3) {
		a.aliases = append(a.aliases, pick(g, aliases))
	}
}

func (g *generator) mutateFields(a *avroType) {
	if len(a.fields) == 0 || g.oneIn(4) {
		a.fields = append(a.fields, g.field(1))
		return
	}
	at := g.IntN(len(a.fields))
	switch f := a.fields[at]; g.IntN(5) {
	case 0:
		a.fields = slices.Delete(a.fields, at, at+1)
	case 1:
		f.hasDefault = !f.hasDefault
	case 2:
		slices.Reverse(a.fields)
	case 3:
		f.aliases = append(f.aliases, pick(g, a.fields).name)
	default:
		if !g.oneIn(3) {
			f.aliases = append(f.aliases, f.name)
		}
		f.name = g.newName("renamed")
	}
}

func (g *generator) mutateSymbols(a *avroType) {
	if len(a.symbols) > 1 && g.oneIn(2) {
		a.symbols = a.symbols[1:]
	} else {
		a.symbols = append(a.symbols, g.newName("S"))
	}
	if delete(a.attributes, "default"); g.oneIn(2) {
		a.attributes["default"] = pick(g, a.symbols)
	}
}

func (g *generator) mutateBranches(place **avroType) {
	switch union := *place; {
	case g.oneIn(4):
		*place = pick(g, union.parts)
	case g.oneIn(3):
		slices.Reverse(union.parts)
	case len(union.parts) > 1 && g.oneIn(2):
		union.parts = union.parts[1:]
	default:
		g.addBranch(union, g.anyType(1))
	}
}
