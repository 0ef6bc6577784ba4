package sasl

import (
	"fmt"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/setting"
)

// jaasOptions returns the options of the module that serves a mechanism on a
// listener, or nil if there is none.
func jaasOptions(settings *config.Settings, listener, mechanism string) (map[string]string, error) {
	class := loginModules[mechanism]
	own := settings.ForListener(listener, mechanism)
	path := setting.JavaSecurityAuthLoginConfig.Get(settings)
	if path == "" || own.IsSetForListener(setting.SASLJAASConfig.Ref) {
		modules, err := jaas.ParseModules(setting.SASLJAASConfig.Get(own))
		if err != nil {
			return nil, fmt.Errorf("sasl.jaas.config for %s: %w", mechanism, err)
		}
		options := optionsOf(modules, class)
		if options == nil && own.IsSetForListener(setting.SASLJAASConfig.Ref) {
			return nil, fmt.Errorf("sasl.jaas.config for %s must name the module %s", mechanism, class)
		}
		return options, nil
	}

	sections, err := jaas.ReadFile(path, settings.SystemProperties())
	if err != nil {
		return nil, err
	}
	modules, ok := sections[strings.ToLower(listener)+".KafkaServer"]
	if !ok {
		modules = sections["KafkaServer"]
	}
	return optionsOf(modules, class), nil
}

// optionsOf merges the modules of a class; the first to give an option wins.
func optionsOf(modules []jaas.Module, class string) (options map[string]string) {
	for _, m := range modules {
		if m.Class != class {
			continue
		}
		if options == nil {
			options = make(map[string]string)
		}
		for name, value := range m.Options {
			if _, given := options[name]; !given {
				options[name] = value
			}
		}
	}
	return options
}
