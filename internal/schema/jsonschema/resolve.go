package jsonschema

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// findResource looks for a document by its URI, and then by the name of an import.
func (c *compiler) findResource(from *resource, name string) *resource {
	if name == "" {
		return from
	}
	var byURI *resource
	if uri, err := resolveURI(from.base, name); err == nil {
		byURI = c.resources[uri.String()]
	}
	return cmp.Or(byURI, c.imports[path.Clean(name)])
}

func (c *compiler) resolve(ref *reference) (*node, error) {
	name, fragment, _ := strings.Cut(ref.uri, "#")
	r := c.findResource(ref.from, name)
	switch {
	case r == nil && draftOf(ref.uri) != 0:
		return &node{raw: object{}, resource: ref.from, metaSchemaOf: draftOf(ref.uri)}, nil
	case r == nil:
		return nil, errors.New("no reference of the schema has this name or $id, and the registry loads no files or URLs")
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	switch {
	case fragment == "":
		return r.root, nil
	case fragment[0] == '/':
		return c.follow(r, strings.Split(fragment[1:], "/"))
	case r.anchors[fragment] == nil:
		return nil, errors.New("there is no such anchor")
	}
	return r.anchors[fragment], nil
}

// follow gives the schema at a JSON Pointer, which it compiles if no keyword has led there.
func (c *compiler) follow(r *resource, pointer []string) (*node, error) {
	raw := r.root.raw
	// Confluent's registry lets "#/$defs/x" find what is in "definitions".
	if len(pointer) > 1 && pointer[0] == "$defs" && step(step(raw, "$defs"), pointer[1]) == nil {
		pointer[0] = "definitions"
	}
	for _, token := range pointer {
		if raw = step(raw, token); raw == nil {
			return nil, errors.New("there is nothing at this path")
		}
		if o, ok := raw.(object); ok && c.compiled[address(o)] != nil {
			r = c.compiled[address(o)].resource
		}
	}
	if o, ok := raw.(object); ok && c.compiled[address(o)] != nil {
		return c.compiled[address(o)], nil
	}
	return c.compile(raw, r)
}

func step(raw any, token string) any {
	switch raw := raw.(type) {
	case object:
		return raw[strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")]
	case array:
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(raw) {
			return raw[i]
		}
	}
	return nil
}
