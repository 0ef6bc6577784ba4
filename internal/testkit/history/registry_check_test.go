package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var first, second = SchemaVersion{"s", 1, 1, "a"}, SchemaVersion{"s", 2, 2, "b"}

// script makes one request to the registry after another.
type script struct {
	*Registry
	now time.Duration
}

func (s *script) next(outcome Outcome) Exchange {
	s.now += 10
	return Exchange{Start: s.now, End: s.now + 5, Outcome: outcome}
}

func (s *script) register(version SchemaVersion, outcome Outcome) {
	s.Registrations = append(s.Registrations, SchemaWrite{SchemaVersion: version, Exchange: s.next(outcome)})
}

func (s *script) remove(version SchemaVersion, outcome Outcome) *SchemaWrite {
	s.Deletions = append(s.Deletions, SchemaWrite{SchemaVersion: version, Exchange: s.next(outcome)})
	return &s.Deletions[len(s.Deletions)-1]
}

func (s *script) list(subject string, versions ...SchemaVersion) *SchemaListing {
	at := s.next(OK)
	s.Listings = append(s.Listings, SchemaListing{Subject: subject, Start: at.Start, End: at.End, Versions: versions})
	return &s.Listings[len(s.Listings)-1]
}

func (s *script) lookUp(id int, schema string) {
	at := s.next(OK)
	s.Lookups = append(s.Lookups, SchemaLookup{ID: id, Schema: schema, Start: at.Start, End: at.End})
}

// registryKinds plays a script after the first version has been registered.
func registryKinds(play func(*script)) (kinds []string) {
	h := sound()
	s := &script{Registry: &h.Registry}
	s.register(first, OK)
	play(s)
	for _, anomaly := range Check(h) {
		kinds = append(kinds, anomaly.Kind)
	}
	return kinds
}

func TestCheckFindsInTheRegistry(t *testing.T) {
	for _, c := range []struct {
		kind, name string
		play       func(*script)
	}{
		{"reused-id", "in two answers", func(s *script) { s.register(SchemaVersion{"t", 1, 1, "b"}, OK) }},
		{"reused-id", "in a lookup", func(s *script) { s.lookUp(1, "b") }},
		{"reused-id", "after a permanent deletion", func(s *script) {
			s.remove(first, OK).Permanent = true
			s.register(SchemaVersion{"s", 1, 1, "b"}, OK)
		}},
		{"duplicate-schema", "in two subjects", func(s *script) { s.register(SchemaVersion{"t", 1, 2, "a"}, OK) }},
		{"duplicate-schema", "after a soft deletion", func(s *script) { s.remove(first, OK); s.register(SchemaVersion{"s", 2, 2, "a"}, OK) }},
		{"reused-version", "in two answers", func(s *script) { s.register(SchemaVersion{"s", 1, 2, "b"}, OK) }},
		{"reused-version", "before a permanent deletion", func(s *script) {
			s.register(SchemaVersion{"s", 1, 2, "b"}, OK)
			s.remove(first, OK).Permanent = true
		}},
		{"lost-schema", "in a later listing", func(s *script) { s.list("s") }},
		{"lost-schema", "in one broker's final read", func(s *script) { s.list("", first); s.list("") }},
		{"lost-schema", "in a lookup after a soft deletion", func(s *script) { s.remove(first, OK); s.lookUp(1, "") }},
		{"lost-schema", "before its deletion", func(s *script) { s.list("s"); s.remove(first, OK) }},
		{"lost-schema", "that only a read had shown", func(s *script) { s.register(second, Unknown); s.list("s", first, second); s.list("s", first) }},
		{"lost-deletion", "soft", func(s *script) { s.remove(first, OK); s.list("s", first) }},
		{"lost-deletion", "permanent", func(s *script) { s.remove(first, OK).Permanent = true; s.list("s", first).WithDeleted = true }},
		{"phantom-schema", "in a listing", func(s *script) { s.list("s", first, second) }},
		{"unwritable", "with no answered write", func(s *script) { s.Registrations[0].Outcome = Unknown }},
	} {
		t.Run(c.kind+" "+c.name, func(t *testing.T) { assert.Equal(t, []string{c.kind}, registryKinds(c.play)) })
	}
}

func TestCheckToleratesInTheRegistry(t *testing.T) {
	for name, play := range map[string]func(*script){
		"one id in two subjects":           func(s *script) { s.register(SchemaVersion{"t", 1, 1, "a"}, OK); s.list("s", first); s.lookUp(1, "a") },
		"an unknown write that lands late": func(s *script) { s.register(second, Unknown); s.list("s", first); s.list("s", first, second) },
		"a listing that began before":      func(s *script) { s.list("s").Start = 12 },
		"an unknown deletion that is late": func(s *script) { s.remove(first, Unknown); s.list("s", first); s.list("s") },
		"a soft-deleted version, if asked": func(s *script) { s.remove(first, OK); s.list("s", first).WithDeleted = true },
		"a schema that returns":            func(s *script) { s.remove(first, OK); s.register(SchemaVersion{"s", 2, 1, "a"}, OK) },
		"what a permanent deletion frees": func(s *script) {
			s.remove(first, Unknown).Permanent = true
			s.lookUp(1, "")
			s.register(SchemaVersion{"s", 1, 2, "b"}, OK)
			s.register(SchemaVersion{"s", 2, 3, "a"}, OK)
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Empty(t, registryKinds(play)) })
	}
}
