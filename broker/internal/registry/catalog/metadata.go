package catalog

import (
	"maps"
	"slices"
)

// versionProperty holds the number of a version, if its client asked for a particular one.
const versionProperty = "confluent:version"

// Metadata is what users attach to a schema. Nil differs from empty: a version
// without metadata inherits that of the one before.
type Metadata struct {
	Tags       map[string][]string `json:"tags,omitempty"`
	Properties Properties          `json:"properties,omitempty"`
	Sensitive  []string            `json:"sensitive,omitempty"`
}

// tidy returns a copy in which sets are sorted, and empty parts are nil.
func (m *Metadata) tidy() *Metadata {
	if m == nil {
		return nil
	}
	tidied := &Metadata{Tags: union(m.Tags), Properties: union(m.Properties), Sensitive: sortedSet(m.Sensitive)}
	for path, tags := range tidied.Tags {
		// Confluent's registry cannot read a null here.
		tidied.Tags[path] = append([]string{}, sortedSet(tags)...)
	}
	return tidied
}

// overlay returns m with what top has in place of its own.
func (m *Metadata) overlay(top *Metadata) *Metadata {
	if m == nil {
		return top
	}
	if top == nil {
		return m
	}
	return &Metadata{union(m.Tags, top.Tags), union(m.Properties, top.Properties), sortedSet(slices.Concat(m.Sensitive, top.Sensitive))}
}

// Property returns a property's value, and whether there is one.
func (m *Metadata) Property(name string) (string, bool) {
	if m == nil {
		return "", false
	}
	value, ok := m.Properties[name]
	return value, ok
}

// withoutVersion never returns nil.
func (m *Metadata) withoutVersion() *Metadata {
	if m == nil {
		return new(Metadata)
	}
	properties := maps.Clone(m.Properties)
	delete(properties, versionProperty)
	return &Metadata{m.Tags, union(properties), m.Sensitive}
}

func (m *Metadata) appendDigested(data []byte) []byte {
	if m == nil {
		return data
	}
	data = append(data, 1)
	for _, path := range slices.Sorted(maps.Keys(m.Tags)) {
		data = appendAll(appendAll(data, path), m.Tags[path]...)
	}
	return appendAll(appendPairs(data, m.Properties), m.Sensitive...)
}

func appendPairs(data []byte, pairs map[string]string) []byte {
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		data = appendAll(data, name, pairs[name])
	}
	return data
}

// union returns a new map in which the later ones win, or nil if it would be empty.
func union[V any](layers ...map[string]V) map[string]V {
	all := map[string]V{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
