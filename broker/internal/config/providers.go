package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/setting"
)

// supply is the variables that a node's config providers can read, and the values that they have supplied so far.
type supply struct {
	env environment
	// all keeps the values out of logs and of the errors of a start. replies keeps them
	// out of what clients are told, and lacks the passwords: no reply quotes one, and a
	// client could test guesses by having them quoted back.
	all, replies configprovider.Redactor
}

func (s *supply) variable(name string) (string, bool) {
	text, set := s.env[name]
	return text, set
}

func (s *supply) fill(providers configprovider.Providers, k *key, v value) (value, error) {
	masked, _ := providers.Mask(v.raw, "*")
	filled, supplied, err := providers.Fill(v.raw)
	s.all.Add(supplied...)
	if k.Kind != setting.Password {
		s.replies.Add(supplied...)
	}
	return value{raw: filled, origin: v.origin, masked: masked}, err
}

// takesPlaceholders reports whether a key's value is filled in. That of a key with no effect is never read.
func takesPlaceholders(name string) bool {
	k := brokerScope.find(name)
	return k != nil && !k.is(setting.Inert) && !configprovider.IsKey(name)
}

func hasPlaceholder(providers configprovider.Providers, name, text string) bool {
	if !providers.Any() || !takesPlaceholders(name) {
		return false
	}
	_, found := providers.Mask(text, "")
	return found
}

// fillPlaceholders fills in the static values that have not been yet, and reports whether it could.
func (l *loader) fillPlaceholders() bool {
	failures := len(l.errs)
	declarations := map[string]string{}
	for name, v := range l.values {
		if configprovider.IsKey(name) {
			declarations[name] = v.raw
		}
	}
	providers, err := configprovider.Declare(declarations, l.supply.variable, l.system)
	if err != nil {
		l.errs = append(l.errs, err)
		return false
	}
	l.providers = providers
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		if v := l.values[name]; !v.isSupplied() && hasPlaceholder(providers, name, v.raw) {
			if l.values[name], err = l.supply.fill(providers, brokerScope.find(name), v); err != nil {
				l.Fail(v.origin, "%s %v", name, err)
			}
		}
	}
	return len(l.errs) == failures
}

// errUnfit stands in for a message that would quote the value.
var errUnfit = errors.New("cannot take the value that a config provider supplies")

// withoutPlaceholders returns the dynamic values that need no provider.
func (s *Settings) withoutPlaceholders(values map[string]string) map[string]string {
	providers, _ := s.providers.ForClients(values) // Check has refused the error
	if providers.Any() {
		values = maps.Clone(values)
		maps.DeleteFunc(values, func(name, text string) bool { return hasPlaceholder(providers, name, text) })
	}
	return values
}

// checkDynamicPlaceholders admits a placeholder only where its value cannot come back to the
// client. In another key it could: in an address that the broker calls, or in the name of a user.
func (s *Settings) checkDynamicPlaceholders(values map[string]string) error {
	providers, err := s.providers.ForClients(values)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if hasPlaceholder(providers, name, values[name]) {
			// A mark that the client knew could be written into a password, and be counted there.
			mark := rand.Text()
			masked, _ := providers.Mask(values[name], mark)
			if !brokerScope.find(name).keepsSecret(trim(masked), mark) {
				err = errors.Join(err, fmt.Errorf("%s has a placeholder, which an altered setting may have only for a store, "+
					"a password or a whole JAAS setting; give the value itself, or set it at start-up", name))
			}
		}
	}
	return err
}

func (k *key) keepsSecret(masked, mark string) bool {
	if k.Name != "sasl.jaas.config" || masked == mark {
		return k.Kind == setting.Password || strings.HasPrefix(k.Name, "ssl.") && isPath(k.Name)
	}
	modules, err := jaas.ParseModules(masked)
	inPasswords := 0
	for _, module := range modules {
		for name, text := range module.Options {
			if strings.HasPrefix(name, "user_") || strings.HasSuffix(name, "password") || name == "clientSecret" {
				inPasswords += strings.Count(text, mark)
			}
		}
	}
	return err == nil && inPasswords == strings.Count(masked, mark)
}

// Filled returns the settings with those of this broker's dynamic values that have
// placeholders, which [Settings.WithDynamic] leaves out. It reads files. A value that
// cannot be filled in stays out, and is named in the error.
func (s *Settings) Filled() (*Settings, error) {
	if s.unfilled == nil {
		return s, nil
	}
	// The values may have been stored by a release that did not check them.
	if err := s.checkDynamicPlaceholders(s.unfilled); err != nil {
		return s, err
	}
	providers, failures := s.providers.ForClients(s.unfilled)
	next := *s
	next.own = map[string]value{}
	maps.Copy(next.own, s.own)
	for _, name := range slices.Sorted(maps.Keys(s.unfilled)) {
		if !hasPlaceholder(providers, name, s.unfilled[name]) {
			continue
		}
		k := brokerScope.find(name)
		v, err := s.supply.fill(providers, k, value{raw: s.unfilled[name]})
		if err == nil {
			if v.text, err = k.parse(v.raw); err != nil {
				err = errUnfit
			}
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s %w", name, err))
		} else {
			next.own[name] = v
		}
	}
	next.followListeners()
	return &next, failures
}

// RedactReply returns an error as a client may see it.
func (s *Settings) RedactReply(err error) error { return s.supply.replies.Error(err) }

// RedactRefusal is [Settings.RedactReply] for the reason why a listener cannot take up these altered settings.
func (s *Settings) RedactRefusal(err error) error {
	if err != nil && s.unfilled != nil {
		return errors.New("the listener cannot take up these settings; as a config provider supplies some of them, the cause is only in the broker's log")
	}
	return s.RedactReply(err)
}

// Redact returns an error without the values that config providers have supplied.
func (s *Settings) Redact(err error) error { return s.supply.all.Error(err) }

// RedactLog returns a writer for the broker's log that leaves those values out.
func (s *Settings) RedactLog(log io.Writer) io.Writer {
	if log == nil || !s.providers.Any() {
		return log
	}
	return s.supply.all.Log(log)
}

// isSupplied reports whether a provider has supplied a broker key, or one that gives it its value.
func (s *Settings) isSupplied(name string) bool {
	if v, set := s.exact(name); set {
		return v.isSupplied()
	}
	standIn := s.standIn(name)
	return standIn != "" && s.isSupplied(standIn)
}
