package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
)

// Entry is one key as DescribeConfigs and klamm config show it.
type Entry struct {
	Name                string
	Value               *string
	Source              kmsg.ConfigSource
	Type                kmsg.ConfigType
	ReadOnly, Sensitive bool
	Synonyms            []Synonym
	Documentation       string
}

// Synonym is one of the values that a key could take, in order of precedence.
type Synonym struct {
	Name   string
	Value  *string
	Source kmsg.ConfigSource
}

// Describe lists every key of the settings' scope by name, with secrets withheld.
func (s *Settings) Describe() []Entry {
	names := s.names()
	entries := make([]Entry, len(names))
	for i, name := range names {
		if s.scope == brokerScope {
			entries[i] = s.brokerEntry(name)
		} else {
			entries[i] = s.resourceEntry(s.scope.keys()[name])
		}
	}
	return entries
}

// DescribeClusterWide lists the dynamic values that all brokers share.
func (s *Settings) DescribeClusterWide() []Entry {
	shared := &Settings{scope: brokerScope, clusterWide: s.clusterWide}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(s.clusterWide)) {
		entry := shared.brokerEntry(name)
		entry.Synonyms = slices.DeleteFunc(entry.Synonyms, func(synonym Synonym) bool {
			return synonym.Source != kmsg.ConfigSourceDynamicDefaultBrokerConfig
		})
		if !entry.Sensitive {
			entry.Value = new(s.clusterWide[name].raw)
		}
		entries = append(entries, entry)
	}
	return entries
}

// names returns the keys that are always described and those that are set.
func (s *Settings) names() []string {
	names := make([]string, 0, len(s.scope.keys()))
	for name, k := range s.scope.keys() {
		if !k.is(setting.Hidden) {
			names = append(names, name)
		}
	}
	for _, layer := range []map[string]value{s.own, s.clusterWide, s.static} {
		names = slices.AppendSeq(names, maps.Keys(layer))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Settings) brokerEntry(name string) Entry {
	// A key of unknown type may hold anything, so it counts as a secret.
	entry := Entry{Name: name, ReadOnly: true, Sensitive: true}
	k := brokerScope.find(name)
	if k != nil && !k.is(setting.Untyped) {
		entry.Type, entry.Sensitive = k.Kind, k.Kind == setting.Password
		if k.Name == name {
			entry.ReadOnly, entry.Documentation = !k.is(setting.Dynamic), k.Doc
		}
	}
	entry.Sensitive = entry.Sensitive || s.isSupplied(name)
	switch v, set := s.exact(name); {
	case entry.Sensitive:
	case set:
		entry.Value = &v.text
	case !k.is(setting.Nullable):
		entry.Value = new(cmp.Or(s.defaults[k.Name], k.Default))
	}
	entry.setSynonyms(s.brokerSynonyms(name, entry.Sensitive))
	return entry
}

func (s *Settings) resourceEntry(k *key) Entry {
	entry := Entry{Name: k.Name, Type: k.Kind, Documentation: k.Doc}
	_, isOwn := s.own[k.Name]
	if text, set := s.lookup(k.Name); !isOwn && k.Inherits != "" && s.broker.isSupplied(k.Inherits) {
		entry.Sensitive = true
	} else if set || text != "" || !k.is(setting.Nullable) {
		entry.Value = &text
	}
	var synonyms []Synonym
	if isOwn {
		synonyms = append(synonyms, Synonym{k.Name, entry.Value, s.scope.source})
	}
	if k.Inherits != "" {
		synonyms = append(synonyms, s.broker.brokerSynonyms(k.Inherits, false)...)
	} else if s.scope == groupScope && !k.is(setting.Nullable) {
		synonyms = append(synonyms, Synonym{k.Name, new(k.Default), kmsg.ConfigSourceDefaultConfig})
	}
	entry.setSynonyms(synonyms)
	return entry
}

func (e *Entry) setSynonyms(synonyms []Synonym) {
	e.Synonyms, e.Source = synonyms, kmsg.ConfigSourceDefaultConfig
	if len(synonyms) > 0 {
		e.Source = synonyms[0].Source
	}
}

// brokerSynonyms lists the values of a broker key and of those related to it,
// strongest first. As in Kafka the list starts at the key's own first value,
// so log.retention.ms has none while only log.retention.hours is set.
func (s *Settings) brokerSynonyms(name string, sensitive bool) []Synonym {
	var synonyms []Synonym
	add := func(related string, v value, source kmsg.ConfigSource) {
		if len(synonyms) == 0 && related != name {
			return
		}
		synonym := Synonym{Name: related, Source: source}
		if !sensitive && !v.isSupplied() {
			synonym.Value = &v.raw
		}
		synonyms = append(synonyms, synonym)
	}
	family := relatedNames(name)
	addLayer := func(layer map[string]value, source kmsg.ConfigSource) {
		for _, related := range family {
			if v, ok := layer[related]; ok {
				add(related, v, source)
			}
		}
	}
	addLayer(s.own, kmsg.ConfigSourceDynamicBrokerConfig)
	addLayer(s.clusterWide, kmsg.ConfigSourceDynamicDefaultBrokerConfig)
	addLayer(s.static, kmsg.ConfigSourceStaticBrokerConfig)
	for _, related := range family {
		if k := brokerScope.keys()[related]; k != nil && !k.is(setting.Nullable|setting.Untyped|setting.Required) {
			add(related, value{raw: cmp.Or(s.defaults[related], k.Default)}, kmsg.ConfigSourceDefaultConfig)
		}
	}
	return synonyms
}

// relatedNames returns the keys that set the same thing as name, strongest first.
func relatedNames(name string) []string {
	if strings.HasPrefix(name, listenerPrefix) {
		if k := brokerScope.find(name); k != nil {
			return []string{name, k.Name}
		}
	}
	for head, units := range fallbacks {
		if head == name || slices.ContainsFunc(units, func(u unit) bool { return u.name == name && u.millis > 1 }) {
			family := []string{head}
			for _, u := range units {
				family = append(family, u.name)
			}
			return family
		}
	}
	return []string{name}
}
