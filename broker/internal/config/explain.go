package config

import (
	"cmp"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/setting"
)

// Explanation is one broker key as its operator sees it.
type Explanation struct {
	Name string
	// Value is what takes effect, synonyms followed. It is empty for a secret.
	Value  string
	Secret bool
	// Origin is FILE:LINE, $VARIABLE, "override" or "image"; empty for a default.
	Origin string
	// Via names the key that Value was worked out from, if another.
	Via string
	// Effective is false for a key that is unknown, or has no meaning here.
	Effective     bool
	Documentation string
}

// Explain lists a broker's static settings by name, each with where it came from.
func (s *Settings) Explain() []Explanation {
	var explanations []Explanation
	for _, name := range s.names() {
		given, set := s.static[name]
		e := Explanation{Name: name, Value: given.text, Origin: given.origin, Secret: set}
		if k := brokerScope.find(name); k != nil {
			e.Secret, e.Effective, e.Documentation = set && k.Kind == setting.Password, !k.is(setting.Inert), k.Doc
			if k.Name == name {
				e.Value = s.text(name)
			}
		}
		if configprovider.IsKey(name) {
			e.Secret, e.Effective = false, true
		}
		e.Secret = e.Secret || s.isSupplied(name)
		if !set {
			e.Via = s.standIn(name)
			e.Origin = s.static[e.Via].origin
		}
		if e.Secret {
			e.Value = ""
		}
		explanations = append(explanations, e)
	}
	return explanations
}

// standIn returns the key that gives its value to one that is unset, if any does.
func (s *Settings) standIn(name string) (standIn string) {
	if name == "log.dirs" {
		return "log.dir"
	}
	for _, fallback := range fallbacks[name] {
		if s.text(fallback.name) != "" {
			standIn = cmp.Or(standIn, fallback.name)
		}
	}
	return standIn
}
