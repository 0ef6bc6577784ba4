package sasl

import (
	"fmt"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/setting"
)

// CheckSyntax fails on JAAS settings, or rules for principals, that a start could not read. It opens no keytab and asks no provider.
func CheckSyntax(settings *config.Settings) error {
	for _, listener := range settings.Node().Listeners {
		if !listener.SASL {
			continue
		}
		for _, mechanism := range setting.SASLEnabledMechanisms.Get(settings.ForListener(listener.Name, "")) {
			_, err := jaasOptions(settings, listener.Name, mechanism)
			if err == nil && mechanism == kerberos.Mechanism {
				_, err = parsePrincipalRules(setting.SASLKerberosPrincipalToLocalRules.Get(settings.ForListener(listener.Name, mechanism)))
			}
			if err != nil {
				return fmt.Errorf("listener %s: %w", listener.Name, err)
			}
		}
	}
	_, err := firstPasswords(settings)
	return err
}

func firstPasswords(settings *config.Settings) (map[string]string, error) {
	passwords, err := jaas.ParseOptions(setting.KlammSCRAMUsers.Get(settings))
	if err != nil {
		return nil, fmt.Errorf(`klamm.scram.users takes NAME="PASSWORD", with spaces between: %w`, err)
	}
	return passwords, nil
}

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
