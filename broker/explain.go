package broker

import (
	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/config"
)

// Setting is the value that a broker would start with for one key.
type Setting struct {
	Name string
	// Value is what takes effect. It is empty for a secret.
	Value  string
	Secret bool
	// Origin is FILE:LINE, $VARIABLE, "override" or "image"; empty for a default.
	Origin string
	// Via names the key that Value was worked out from, if another.
	Via string
	// Effective is false for a key that is unknown, or has no meaning in Klamm.
	Effective     bool
	Documentation string
}

// Explain returns the settings that [Start] would use, by name, with the
// warnings that it would log. It opens no port and no data directory.
func Explain(c Config) (settings []Setting, warnings []string, err error) {
	loaded, warnings, err := config.Load(c.sources())
	if err == nil {
		err = loaded.Redact(sasl.CheckSyntax(loaded))
	}
	if err != nil {
		return nil, warnings, err
	}
	for _, explanation := range loaded.Explain() {
		settings = append(settings, Setting(explanation))
	}
	return settings, warnings, nil
}
