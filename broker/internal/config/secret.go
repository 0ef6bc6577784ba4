package config

import "github.com/klamm/klamm/internal/setting"

// IsSecret reports whether a broker key's value must not be shown. A key of unknown type may hold anything.
func IsSecret(name string) bool {
	k := brokerScope.find(name)
	return k == nil || k.is(setting.Untyped) || k.Kind == setting.Password
}
