package jsonschema

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
)

// keywords reads the values of one schema object's keywords, and keeps the first fault.
type keywords struct {
	compiler *compiler
	node     *node
	raw      object
	// found counts the keywords that were asked for and present.
	found int
	err   error
}

func (k *keywords) fail(path string, cause error) {
	if k.err != nil {
		return
	}
	if inner, ok := errors.AsType[*keywordError](cause); ok {
		path, cause = path+inner.path, inner.cause
	}
	k.err = &keywordError{"/" + path, cause}
}

func get[T any](k *keywords, keyword, want string) (T, bool) {
	raw, present := k.raw[keyword]
	value, ok := raw.(T)
	if present {
		k.found++
	}
	if present && !ok {
		k.fail(keyword, errors.New("must be "+want))
	}
	return value, ok
}

// ifUsed gives nil if none of the keywords that read asks for is present.
func ifUsed[R any](k *keywords, read func() R) *R {
	before := k.found
	if rules := read(); k.found > before {
		return new(rules)
	}
	return nil
}

func (k *keywords) child(path string, raw any) *node {
	if k.err != nil {
		return nil
	}
	child, err := k.compiler.compile(raw, k.node.resource)
	if err != nil {
		k.fail(path, err)
	}
	k.node.children = append(k.node.children, child)
	return child
}

func (k *keywords) schema(keyword string) *node {
	if raw, ok := get[any](k, keyword, "a schema"); ok {
		return k.child(keyword, raw)
	}
	return nil
}

func (k *keywords) schemas(keyword string) []*node {
	items, ok := get[array](k, keyword, "an array of schemas")
	if !ok {
		return nil
	}
	nodes := make([]*node, len(items))
	for i, item := range items {
		nodes[i] = k.child(keyword+"/"+strconv.Itoa(i), item)
	}
	return nodes
}

func (k *keywords) schemaMap(keyword string) map[string]*node {
	members, ok := get[object](k, keyword, "an object")
	if !ok {
		return nil
	}
	nodes := make(map[string]*node, len(members))
	for _, name := range sortedKeys(members) {
		nodes[name] = k.child(keyword+"/"+name, members[name])
	}
	return nodes
}

// names gives an array of strings in order, each once.
func (k *keywords) names(path string, raw any) []string {
	items, ok := raw.(array)
	names := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		names[i], ok = items[i].(string)
	}
	if !ok {
		k.fail(path, errors.New("must be an array of names"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (k *keywords) number(keyword string) *decimal {
	if number, ok := get[json.Number](k, keyword, "a number"); ok {
		return new(parseDecimal(number))
	}
	return nil
}

func (k *keywords) counts(suffix string) bounds {
	count := func(keyword string) *decimal {
		d := k.number(keyword)
		if d != nil && (d.sign < 0 || !d.isInteger()) {
			k.fail(keyword, errors.New("must be a whole number, zero or more"))
		}
		return d
	}
	return bounds{count("min" + suffix), count("max" + suffix)}
}

func (k *keywords) pattern(keyword, text string) *pattern {
	if k.err != nil {
		return nil
	}
	compiled, err := k.compiler.pattern(text)
	if err != nil {
		k.fail(keyword, err)
	}
	return compiled
}
