package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// mechanismPrefixes are what may stand between a listener's name and a key.
var mechanismPrefixes = []string{"", "plain.", "scram-sha-256.", "scram-sha-512.", "oauthbearer.", "gssapi."}

// flatten spells a name as the images' naming rules leave it.
var flatten = strings.NewReplacer("_", ".", "-", ".").Replace

// strayKey is a key under a prefix that no listener reads, as after a misspelling.
type strayKey struct {
	name string
	key  *key
	value
}

// strayKeys returns those among values, in order.
func (s *Settings) strayKeys(values map[string]value) (strays []strayKey) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if k := brokerScope.find(name); k != nil && k.Name != name && !s.readsPrefixed(name, k) {
			strays = append(strays, strayKey{name, k, values[name]})
		}
	}
	return strays
}

// readsPrefixed reports whether a prefixed key is read here, or is plainly for
// another node that shares these settings.
func (s *Settings) readsPrefixed(name string, k *key) bool {
	here := []string{s.node.ControllerListener}
	for _, listener := range s.node.Listeners {
		here = append(here, listener.Name)
	}
	// The map names protocols out of habit, and a protocol in place of its listener is the usual slip.
	var elsewhere []string
	for _, entry := range setting.ListenerSecurityProtocolMap.Get(s) {
		listener, _, _ := strings.Cut(strings.ToUpper(entry), ":")
		if listener = trim(listener); !isProtocol(listener) && !slices.Contains(here, listener) {
			elsewhere = append(elsewhere, listener)
		}
	}
	for _, mechanism := range mechanismPrefixes {
		spelling := func(listener string) string {
			return listenerPrefix + strings.ToLower(listener) + "." + mechanism + k.Name
		}
		if slices.ContainsFunc(here, func(listener string) bool { return spelling(listener) == name }) {
			return mechanism == "" || k.variesByMechanism()
		}
		if slices.ContainsFunc(elsewhere, func(listener string) bool { return flatten(spelling(listener)) == flatten(name) }) {
			return true
		}
	}
	return false
}

func (k *key) variesByMechanism() bool {
	return k.Name == "connections.max.reauth.ms" || strings.HasPrefix(k.Name, "sasl.") && k.Name != "sasl.enabled.mechanisms"
}

// narrows reports whether a listener may let in, without the key, someone whom it would keep out with it.
func (k *key) narrows(listener Listener, own *Settings) bool {
	switch k.Name {
	case "ssl.client.auth", "ssl.enabled.protocols", "ssl.cipher.suites":
		return listener.TLS
	case "ssl.truststore.location", "ssl.truststore.certificates", "ssl.principal.mapping.rules":
		// These judge clients' certificates, so they matter only where one is asked for.
		heeded := !listener.SASL || own.IsSetForListener(setting.SSLClientAuth.Ref)
		return listener.TLS && heeded && !strings.EqualFold(setting.SSLClientAuth.Get(own), "none")
	case "sasl.enabled.mechanisms", "sasl.jaas.config", "sasl.server.callback.handler.class", "connections.max.reauth.ms",
		"sasl.oauthbearer.jwks.endpoint.url", "sasl.oauthbearer.expected.issuer", "sasl.oauthbearer.expected.audience",
		"sasl.kerberos.principal.to.local.rules":
		return listener.SASL
	}
	return false
}

// leavesOpen reports whether the key may have been meant to narrow a listener,
// which has no value of its own for it and so goes without.
func (s *Settings) leavesOpen(stray strayKey, listener Listener) bool {
	own := s.ForListener(listener.Name, "")
	lacks := func(own *Settings) bool {
		// A listener with SASL does not inherit ssl.client.auth.
		inherited, _ := own.lookup(stray.key.Name)
		return !own.isSetForListener(stray.key.Name) && (inherited != stray.text || listener.SASL && stray.key.Name == "ssl.client.auth")
	}
	switch {
	case !stray.key.narrows(listener, own), stray.key.Name == "ssl.client.auth" && strings.EqualFold(stray.text, "none"):
		return false
	case !stray.key.variesByMechanism():
		return lacks(own)
	}
	meant := "" // for any mechanism, unless it names one
	for _, mechanism := range mechanismPrefixes[1:] {
		if strings.Contains(flatten(stray.name), "."+flatten(mechanism)) {
			meant = mechanism
		}
	}
	return slices.ContainsFunc(setting.SASLEnabledMechanisms.Get(own), func(mechanism string) bool {
		if stray.key.Name == "sasl.jaas.config" && strings.HasPrefix(strings.ToUpper(mechanism), "SCRAM-") {
			return false // SCRAM's users are in the metadata, and JAAS takes none away
		}
		return (meant == "" || strings.EqualFold(meant, mechanism+".")) && lacks(s.ForListener(listener.Name, mechanism))
	})
}

// judge explains a stray key. Kafka ignores them all without a word; here one
// is fatal if that may leave a listener more open than its owner believes.
func (s *Settings) judge(stray strayKey) (problem string, fatal bool) {
	problem = fmt.Sprintf("%q applies to no listener or mechanism of this node", stray.name)
	for _, listener := range s.node.Listeners {
		if s.leavesOpen(stray, listener) {
			return fmt.Sprintf("%s, and the listener %s may be more open without it; start it with %s%s., or remove it",
				problem, listener.Name, listenerPrefix, strings.ToLower(listener.Name)), true
		}
	}
	return problem + ", and is ignored", false
}

func (l *loader) checkListenerKeys(s *Settings) error {
	for _, stray := range s.strayKeys(s.static) {
		if problem, fatal := s.judge(stray); fatal {
			l.Fail(stray.origin, "%s", problem)
		} else {
			l.Warn(stray.origin, "%s", problem)
		}
	}
	return errors.Join(l.errs...)
}

// CheckListenerKeys refuses a dynamic value of this node that would have stopped its start for its prefix.
func (s *Settings) CheckListenerKeys() error {
	for _, stray := range s.strayKeys(s.own) {
		if problem, fatal := s.judge(stray); fatal {
			return errors.New(problem)
		}
	}
	return nil
}
