package jsonschema

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// read fills in a node, and is the one place that knows how the drafts differ.
func (k *keywords) read() {
	n := k.node
	k.identify()
	k.definitions("definitions")
	k.definitions("$defs")
	k.reference("$ref", draft4)
	if len(n.references) > 0 && !k.since(draft2019) {
		return // The keywords beside a $ref meant nothing then.
	}
	k.reference("$recursiveRef", draft2019)
	k.reference("$dynamicRef", draft2020)
	k.readTypes()
	if values, ok := get[array](k, "enum", "an array"); ok {
		n.enum = set{}
		for _, value := range values {
			n.enum[identity(value)] = true
		}
	}
	if value, ok := k.raw["const"]; ok && k.since(draft6) {
		n.constant = set{identity(value): true}
	}
	n.allOf, n.anyOf, n.oneOf, n.not = k.schemas("allOf"), k.schemas("anyOf"), k.schemas("oneOf"), k.schema("not")
	if k.since(draft7) {
		n.condition, n.then, n.otherwise = k.schema("if"), k.schema("then"), k.schema("else")
	}
	n.numbers, n.strings = ifUsed(k, k.numberRules), ifUsed(k, k.stringRules)
	n.arrays, n.objects = ifUsed(k, k.arrayRules), ifUsed(k, k.objectRules)
}

func (k *keywords) since(d draft) bool { return k.node.resource.draft >= d }

// identify reads $schema, $id and the anchors.
func (k *keywords) identify() {
	n, r := k.node, k.node.resource
	declared, _ := k.raw["$schema"].(string)
	d := cmp.Or(draftOf(declared), r.draft)
	if r.root == n {
		r.draft = d
	}
	idKeyword := "$id"
	if d == draft4 {
		idKeyword = "id"
	}
	id, _ := get[string](k, idKeyword, "a string")
	if _, ignored := k.raw["$ref"]; ignored && d < draft2019 && r.root != n {
		return
	}
	uri, anchor, _ := strings.Cut(id, "#")
	if uri != "" {
		base, err := resolveURI(r.base, uri)
		if err != nil {
			k.fail(idKeyword, err)
			return
		}
		// Some generators repeat the document's URI before each fragment.
		if r.root != n && base.String() != r.base.String() {
			r = newResource(base, d)
			r.root, n.resource = n, r
		}
		r.base = base
		k.compiler.register(base, r)
	}
	r.anchors[anchor] = n
	if !k.since(draft2019) {
		return
	}
	if name, ok := get[string](k, "$anchor", "a string"); ok {
		r.anchors[name] = n
	}
	if name, ok := get[string](k, "$dynamicAnchor", "a string"); ok && k.since(draft2020) {
		r.anchors[name], r.dynamicAnchors[name] = n, n
	}
	if k.raw["$recursiveAnchor"] == true && r.root == n {
		r.dynamicAnchors[""] = n
	}
}

func (k *keywords) reference(keyword string, introduced draft) {
	if !k.since(introduced) {
		return
	}
	uri, ok := get[string](k, keyword, "a string")
	switch {
	case len(uri) > maxURIBytes:
		k.fail(keyword, tooComplex("a URI may have %d bytes", maxURIBytes))
	case ok:
		_, anchor, _ := strings.Cut(uri, "#")
		ref := &reference{from: k.node.resource, uri: uri, dynamic: keyword != "$ref", anchor: anchor}
		k.node.references, k.compiler.references = append(k.node.references, ref), append(k.compiler.references, ref)
	}
}

func (k *keywords) definitions(keyword string) {
	applied := k.node.children
	k.schemaMap(keyword)
	k.node.children = applied
}

func (k *keywords) readTypes() {
	switch value, ok := k.raw["type"]; value := value.(type) {
	case string:
		k.node.types = []string{value}
	default:
		if ok {
			k.node.types = k.names("type", value)
		}
	}
	for _, name := range k.node.types {
		if !slices.Contains([]string{"null", "boolean", "integer", "number", "string", "array", "object"}, name) {
			k.fail("type", errors.New("must be null, boolean, integer, number, string, array or object"))
		}
	}
}

func (k *keywords) numberRules() numberRules {
	rules := numberRules{inclusive: bounds{k.number("minimum"), k.number("maximum")}, multipleOf: k.number("multipleOf")}
	if rules.multipleOf != nil && rules.multipleOf.sign <= 0 {
		k.fail("multipleOf", errors.New("must be above zero"))
	}
	if k.since(draft6) {
		rules.exclusive = bounds{k.number("exclusiveMinimum"), k.number("exclusiveMaximum")}
		return rules
	}
	if exclusive, _ := get[bool](k, "exclusiveMinimum", "a boolean in draft 4"); exclusive {
		rules.exclusive.min = rules.inclusive.min
	}
	if exclusive, _ := get[bool](k, "exclusiveMaximum", "a boolean in draft 4"); exclusive {
		rules.exclusive.max = rules.inclusive.max
	}
	return rules
}

func (k *keywords) stringRules() stringRules {
	rules := stringRules{length: k.counts("Length")}
	if text, ok := get[string](k, "pattern", "a string"); ok {
		rules.pattern = k.pattern("pattern", text)
	}
	return rules
}

func (k *keywords) arrayRules() arrayRules {
	rules := arrayRules{count: k.counts("Items")}
	rules.unique, _ = get[bool](k, "uniqueItems", "a boolean")
	_, itemsIsTuple := k.raw["items"].(array)
	switch {
	case !k.since(draft2020) && itemsIsTuple:
		rules.tuple, rules.additional = k.schemas("items"), k.schema("additionalItems")
	case !k.since(draft2020):
		rules.items, rules.idleAdditional = k.schema("items"), k.schema("additionalItems")
	case itemsIsTuple:
		k.fail("items", errors.New("must be one schema in draft 2020-12, which has prefixItems for a tuple"))
	case k.raw["prefixItems"] != nil || k.raw["items"] == true || k.raw["items"] == false:
		rules.tuple, rules.additional = k.schemas("prefixItems"), k.schema("items")
	default:
		rules.items = k.schema("items")
	}
	if k.since(draft6) {
		rules.contains = k.schema("contains")
	}
	if k.since(draft2019) {
		rules.unevaluated = k.schema("unevaluatedItems")
		if matches := k.counts("Contains"); rules.contains != nil {
			rules.matches = matches
		}
	}
	if rules.contains != nil && rules.matches.min == nil {
		rules.matches.min = new(decimalOf(1))
	}
	return rules
}

func (k *keywords) objectRules() objectRules {
	rules := objectRules{count: k.counts("Properties"), properties: k.schemaMap("properties"), additional: k.schema("additionalProperties")}
	if names, ok := get[array](k, "required", "an array of names"); ok {
		rules.required = k.names("required", names)
	}
	patterns := k.schemaMap("patternProperties")
	for _, text := range sortedKeys(patterns) {
		rules.patterns = append(rules.patterns, patternProperty{k.pattern("patternProperties", text), patterns[text]})
	}
	if k.since(draft6) {
		rules.names = k.schema("propertyNames")
	}
	k.dependencies("dependencies", &rules)
	if k.since(draft2019) {
		k.dependencies("dependentRequired", &rules)
		k.dependencies("dependentSchemas", &rules)
		rules.unevaluated = k.schema("unevaluatedProperties")
	}
	return rules
}

func (k *keywords) dependencies(keyword string, rules *objectRules) {
	dependencies, ok := get[object](k, keyword, "an object")
	if ok && rules.dependentRequired == nil {
		rules.dependentRequired, rules.dependentSchemas = map[string][]string{}, map[string]*node{}
	}
	for _, name := range sortedKeys(dependencies) {
		if names, ok := dependencies[name].(array); ok {
			rules.dependentRequired[name] = k.names(keyword+"/"+name, names)
		} else {
			rules.dependentSchemas[name] = k.child(keyword+"/"+name, dependencies[name])
		}
	}
}
