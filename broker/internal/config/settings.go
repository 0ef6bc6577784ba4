package config

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/jvm"
	"github.com/klamm/klamm/internal/setting"
)

// Settings is an immutable, valid set of values for a broker, which the keys of
// package setting read. A read follows synonyms (log.retention.ms falls back on
// .minutes, then .hours) and costs a few map look-ups, so a hot path copies what
// it needs when the settings change. Within this package it also serves the other scopes.
type Settings struct {
	scope *scope
	// own holds the dynamic values of this broker, topic or group.
	own map[string]value
	// broker gives a topic or a group its defaults.
	broker *Settings

	clusterWide, static map[string]value
	// defaults take the place of the table's.
	defaults map[string]string
	// prefixes are tried in order before a key's bare name.
	prefixes []string
	node     *Node
	// staticNode is node without the dynamic listeners, and listenersErr what is wrong with those.
	staticNode   *Node
	listenersErr error
	system       jvm.Properties

	providers configprovider.Providers
	supply    *supply
	// unfilled holds all of this broker's dynamic values, if any has a placeholder.
	unfilled map[string]string
}

// WithDynamic lays the cluster-wide and then this broker's own dynamic values
// over the static ones. Those with placeholders wait for [Settings.Filled].
func (s *Settings) WithDynamic(clusterWide, thisBroker map[string]string) *Settings {
	next := *s
	plain := s.withoutPlaceholders(thisBroker)
	next.clusterWide = brokerScope.usable(s.withoutPlaceholders(clusterWide))
	next.own, next.unfilled = brokerScope.usable(plain), nil
	if len(plain) < len(thisBroker) {
		next.unfilled = thisBroker
	}
	next.followListeners()
	return &next
}

// WithDefaults gives some keys other defaults, such as those that depend on the machine.
func (s *Settings) WithDefaults(defaults map[string]string) *Settings {
	next := *s
	next.defaults = defaults
	return &next
}

// usable parses dynamic values. They were checked when they were stored, but
// perhaps by another release, so one that is invalid now is passed over.
func (s *scope) usable(raw map[string]string) map[string]value {
	if len(raw) == 0 {
		return nil
	}
	values := make(map[string]value, len(raw))
	for name, text := range raw {
		k := s.find(name)
		if k == nil {
			if s == brokerScope {
				values[name] = value{raw: text, text: text}
			}
		} else if parsed, err := k.parse(text); err == nil {
			values[name] = value{raw: text, text: parsed}
		}
	}
	return values
}

// ForListener returns broker settings in which listener.name.<name>.<key>, and
// before it listener.name.<name>.<mechanism>.<key>, stands for <key>.
func (s *Settings) ForListener(name, mechanism string) *Settings {
	prefix := listenerPrefix + strings.ToLower(name) + "."
	next := *s
	next.prefixes = []string{prefix}
	if mechanism != "" {
		next.prefixes = []string{prefix + strings.ToLower(mechanism) + ".", prefix}
	}
	return &next
}

// exact returns the value given for exactly this name.
func (s *Settings) exact(name string) (value, bool) {
	if v, ok := s.own[name]; ok {
		return v, true
	}
	if v, ok := s.clusterWide[name]; ok {
		return v, true
	}
	v, ok := s.static[name]
	return v, ok
}

// Lookup implements [setting.Values].
func (s *Settings) Lookup(ref setting.Ref[setting.Broker]) (text string, set bool) {
	return s.resolve((*key)(ref.Row))
}

// IsSetForListener reports whether the value came from under the prefixes of [Settings.ForListener].
func (s *Settings) IsSetForListener(ref setting.Ref[setting.Broker]) bool {
	return s.isSetForListener(ref.Name)
}

func (s *Settings) isSetForListener(name string) bool {
	for _, prefix := range s.prefixes {
		if _, ok := s.exact(prefix + name); ok {
			return true
		}
	}
	return false
}

// resolve returns a key's effective value, and whether anyone set it.
func (s *Settings) resolve(k *key) (text string, set bool) {
	name := k.Name
	for _, prefix := range s.prefixes {
		if v, ok := s.exact(prefix + name); ok {
			return v.text, true
		}
	}
	if v, ok := s.exact(name); ok {
		if name == "log.retention.ms" && v.text[0] == '-' {
			return "-1", true
		}
		return v.text, true
	}
	switch {
	case k.Inherits != "":
		return s.broker.lookup(k.Inherits)
	case !k.is(setting.Nullable):
		return cmp.Or(s.defaults[name], k.Default), false
	case name == "log.dirs":
		return s.lookup("log.dir")
	}
	for _, fallback := range fallbacks[name] {
		if text, set := s.lookup(fallback.name); text != "" {
			count, _ := strconv.ParseInt(text, 10, 64)
			return strconv.FormatInt(max(count*fallback.millis, -1), 10), set
		}
	}
	return "", false
}

// lookup resolves a key by its name, as the checks that walk the table do.
func (s *Settings) lookup(name string) (text string, set bool) {
	if k := s.scope.keys()[name]; k != nil {
		return s.resolve(k)
	}
	return "", false
}

func (s *Settings) text(name string) string {
	text, _ := s.lookup(name)
	return text
}

func (s *Settings) isSet(name string) bool {
	_, set := s.lookup(name)
	return set
}

func (s *Settings) number(name string) int64 {
	number, _ := strconv.ParseInt(s.text(name), 10, 64)
	return number
}

func (s *Settings) items(name string) []string { return setting.Items(s.text(name)) }

// Node returns what the settings say of this node's place in the cluster.
func (s *Settings) Node() Node { return s.node.clone() }
