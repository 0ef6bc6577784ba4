package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// followListeners makes the node's listeners those of its dynamic values. If
// they do not fit the static ones, the node keeps those and remembers why.
func (s *Settings) followListeners() {
	s.staticNode = cmp.Or(s.staticNode, s.node)
	s.node, s.listenersErr = s.staticNode, nil
	_, listed := s.own["listeners"]
	if _, mapped := s.own["listener.security.protocol.map"]; !listed && !mapped {
		return
	}
	node := s.node.clone()
	node.Listeners = nil
	// An error must not blame the line of a file that these values have replaced.
	dynamic := *s
	dynamic.static = maps.Clone(s.static)
	maps.DeleteFunc(dynamic.static, func(name string, _ value) bool { _, replaced := s.own[name]; return replaced })
	if s.listenersErr = dynamic.readListeners(&node); s.listenersErr != nil {
		return
	}
	// A lone broker with no controller port ignores the listener's name.
	node.ControllerListener = s.node.ControllerListener
	if name := strings.ToUpper(setting.KlammHTTPListener.Get(s)); name != "" && !slices.ContainsFunc(node.Listeners, func(l Listener) bool { return l.Name == name }) {
		s.listenersErr = fmt.Errorf("listeners must keep %s, which %s names", name, setting.KlammHTTPListener)
	} else if s.listenersErr = cmp.Or(checkFixedListeners(s.node, &node), s.checkControllersProtocol()); s.listenersErr == nil {
		s.node = &node
	}
}

// checkControllersProtocol also covers a broker that only dials the controller listener.
func (s *Settings) checkControllersProtocol() error {
	static := *s
	static.own = nil
	before, after := Listener{Name: s.node.ControllerListener}, Listener{Name: s.node.ControllerListener}
	// Both have been read without an error, unless there is no such listener.
	before.TLS, before.SASL, _ = static.Security(before.Name)
	after.TLS, after.SASL, _ = s.Security(after.Name)
	return after.KeepsProtocolOf([]Listener{before})
}

// checkFixedListeners refuses a change that would cut the node off from the others.
func checkFixedListeners(static, next *Node) error {
	forClients := func(l Listener) bool { return !l.Controller }
	same := func(a, b Listener) bool {
		return a.Name == b.Name && a.Host == b.Host && (a.Port == b.Port || a.Port == 0 || b.Port == 0)
	}
	if !slices.EqualFunc(slices.DeleteFunc(slices.Clone(static.Listeners), forClients), slices.DeleteFunc(slices.Clone(next.Listeners), forClients), same) {
		return errors.New("listeners must keep the controller listener as it is; change that at start-up")
	}
	if static.Broker && !slices.ContainsFunc(next.Listeners, func(l Listener) bool { return l.Name == static.InterBrokerListener }) {
		return fmt.Errorf("listeners must keep %s, which brokers use among themselves", static.InterBrokerListener)
	}
	next.InterBrokerListener = static.InterBrokerListener
	for _, l := range next.Listeners {
		if l.Controller || l.Name == static.InterBrokerListener {
			if err := l.KeepsProtocolOf(static.Listeners); err != nil {
				return err
			}
		}
	}
	return nil
}

// KeepsProtocolOf fails if the listener of the same name among earlier ones has another security protocol.
func (l Listener) KeepsProtocolOf(earlier []Listener) error {
	if slices.ContainsFunc(earlier, func(old Listener) bool { return old.Name == l.Name && (old.TLS != l.TLS || old.SASL != l.SASL) }) {
		return fmt.Errorf("the security protocol of the listener %s cannot change while it runs; add a listener with another name", l.Name)
	}
	return nil
}

// CheckListeners says why the dynamic values of listeners and their protocols are not in force, if they are not.
func (s *Settings) CheckListeners() error { return s.listenersErr }

// IsSecurityKey reports whether a broker key, with or without a listener's prefix, is one of TLS or SASL.
func IsSecurityKey(name string) bool {
	return strings.Contains(name, "ssl.") || strings.Contains(name, "sasl.") || strings.Contains(name, ".reauth.")
}

// HasSecurityOf reports whether two versions of a node's settings have the same dynamic values for a listener's TLS and SASL.
func (s *Settings) HasSecurityOf(other *Settings, listener string) bool {
	prefix := listenerPrefix + strings.ToLower(listener) + "."
	for _, values := range []map[string]value{s.own, s.clusterWide, other.own, other.clusterWide} {
		for name := range values {
			if !IsSecurityKey(name) || strings.HasPrefix(name, listenerPrefix) && !strings.HasPrefix(name, prefix) {
				continue
			}
			ours, _ := s.exact(name)
			if theirs, _ := other.exact(name); ours.text != theirs.text {
				return false
			}
		}
	}
	return true
}
