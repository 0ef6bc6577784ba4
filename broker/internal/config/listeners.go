package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// Listener is one entry of listeners.
type Listener struct {
	Name       string
	TLS, SASL  bool
	Controller bool
	// Host is empty for every interface; "localhost" is both loopback addresses.
	Host string
	Port int
	// AdvertisedHost is empty if each connection is to be told an address that it can reach.
	AdvertisedHost string
	// AdvertisedPort is 0 if clients are to be told the port that is bound.
	AdvertisedPort int
}

// endpoint is one NAME://HOST:PORT.
type endpoint struct {
	name, host string
	port       int
}

func parseEndpoints(items []string) ([]endpoint, error) {
	var endpoints []endpoint
	for _, item := range items {
		name, address, _ := strings.Cut(item, "://")
		host, port, ok := splitAddress(address)
		if name = strings.ToUpper(name); !ok || name == "" || strings.ContainsFunc(name, isForeignToAddress) {
			return nil, fmt.Errorf("has %q, which is not NAME://HOST:PORT", item)
		}
		if slices.ContainsFunc(endpoints, func(e endpoint) bool { return e.name == name }) {
			return nil, fmt.Errorf("names the listener %s twice", name)
		}
		endpoints = append(endpoints, endpoint{name, host, port})
	}
	return endpoints, nil
}

// splitAddress reads HOST:PORT. Like Kafka, it takes an IPv6 host with or without brackets.
func splitAddress(address string) (host string, port int, ok bool) {
	colon := strings.LastIndexByte(address, ':')
	if colon < 0 {
		return "", 0, false
	}
	host = strings.TrimSuffix(strings.TrimPrefix(address[:colon], "["), "]")
	number, err := strconv.ParseUint(address[colon+1:], 10, 16)
	return host, int(number), err == nil && !strings.ContainsFunc(host, isForeignToAddress)
}

func isForeignToAddress(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("-._:%", r)
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Security returns what listener.security.protocol.map says of a listener,
// which need not be one of this node's: a broker dials the controllers' listener.
func (s *Settings) Security(listener string) (tls, sasl bool, err error) {
	const key = "listener.security.protocol.map"
	protocols := map[string]string{}
	for _, entry := range s.items(key) {
		name, protocol, _ := strings.Cut(strings.ToUpper(entry), ":")
		if protocol = trim(protocol); !isProtocol(protocol) {
			return false, false, s.blame(key, fmt.Errorf("has %q; expected NAME:PROTOCOL, with PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", entry))
		}
		protocols[trim(name)] = protocol
	}
	protocol, mapped := protocols[listener]
	switch {
	case mapped:
	case isProtocol(listener):
		protocol = listener
	case !s.isSet(key) && s.isControllerListener(listener) && !s.namesSecureListener():
		protocol = "PLAINTEXT"
	default:
		return false, false, s.blame(key, fmt.Errorf("does not give the protocol of the listener %s; add %[1]s:PLAINTEXT or another", listener))
	}
	return strings.HasSuffix(protocol, "SSL"), strings.HasPrefix(protocol, "SASL"), nil
}

func isProtocol(name string) bool {
	return name == "PLAINTEXT" || name == "SSL" || name == "SASL_PLAINTEXT" || name == "SASL_SSL"
}

func (s *Settings) isControllerListener(name string) bool {
	return slices.Contains(split(strings.ToUpper(s.text("controller.listener.names"))), name)
}

// namesSecureListener reports whether any listener asks for TLS or SASL by its
// name, in which case an unmapped controller listener is not taken for plaintext.
func (s *Settings) namesSecureListener() bool {
	return slices.ContainsFunc(setting.Listeners.Get(s), func(item string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(item), "://")
		return name != "PLAINTEXT" && isProtocol(name)
	})
}

func (s *Settings) readListeners(node *Node) error {
	bound, err := parseEndpoints(setting.Listeners.Get(s))
	if err != nil {
		return s.blame("listeners", err)
	}
	for _, name := range setting.ControllerListenerNames.Get(s) {
		if strings.ContainsFunc(name, isForeignToAddress) {
			return s.blame("controller.listener.names", fmt.Errorf("has %q, which cannot be a listener's name", name))
		}
	}
	for i, e := range bound {
		if at := slices.IndexFunc(bound[:i], e.collides); at >= 0 {
			return s.blame("listeners", fmt.Errorf("puts %s and %s on the same port, %d", bound[at].name, e.name, e.port))
		}
		listener := Listener{Name: e.name, Host: e.host, Port: e.port, Controller: s.isControllerListener(e.name)}
		if isWildcard(e.host) {
			listener.Host = ""
		}
		if listener.TLS, listener.SASL, err = s.Security(e.name); err != nil {
			if node.Controller && !setting.ListenerSecurityProtocolMap.IsSet(s) && len(setting.ControllerListenerNames.Get(s)) == 0 && strings.Contains(e.name, "CONTROLLER") {
				return s.blame("listeners", fmt.Errorf("has %s, but controller.listener.names is not set; name it there, or in listener.security.protocol.map", e.name))
			}
			return err
		}
		if err := s.checkMechanisms(listener); err != nil {
			return err
		}
		if !node.Broker && !listener.Controller {
			return s.blame("listeners", fmt.Errorf("has %s, but a node with no broker role has only the listeners of controller.listener.names", e.name))
		}
		node.Listeners = append(node.Listeners, listener)
	}
	if names := setting.ControllerListenerNames.Get(s); len(names) > 0 {
		node.ControllerListener = strings.ToUpper(names[0])
		if _, _, err := s.Security(node.ControllerListener); err != nil {
			return err
		}
	}
	if err := s.readAdvertised(node); err != nil {
		return s.blame("advertised.listeners", err)
	}
	return s.readInterBroker(node)
}

func (s *Settings) checkMechanisms(listener Listener) error {
	if !listener.SASL {
		return nil
	}
	const key, kerberos = "sasl.enabled.mechanisms", "Kerberos (GSSAPI), but no JAAS settings for it"
	const advice = "set it to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or, with a keytab in JAAS, GSSAPI"
	own := s.ForListener(listener.Name, "")
	refuse := func(what string) error {
		return s.blame(key, fmt.Errorf("gives the listener %s %s; %s", listener.Name, what, advice))
	}
	hasKerberosLogin := s.isSet(loginConfigKey) || s.ForListener(listener.Name, "GSSAPI").isSet("sasl.jaas.config")
	if !own.isSet(key) && !hasKerberosLogin {
		return fmt.Errorf("%s is not set, and its default gives the listener %s %s; %s", key, listener.Name, kerberos, advice)
	}
	if len(own.items(key)) == 0 {
		return refuse("no mechanism")
	}
	for _, mechanism := range own.items(key) {
		switch mechanism {
		case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER":
		case "GSSAPI":
			if !hasKerberosLogin {
				return refuse(kerberos)
			}
		default:
			return refuse(strconv.Quote(mechanism))
		}
	}
	return nil
}

func (e endpoint) collides(other endpoint) bool {
	return e.port != 0 && e.port == other.port && (e.host == other.host || isWildcard(e.host) || isWildcard(other.host))
}

func (s *Settings) readAdvertised(node *Node) error {
	advertised, err := parseEndpoints(setting.AdvertisedListeners.Get(s))
	if err != nil {
		return err
	}
	for _, e := range advertised {
		at := slices.IndexFunc(node.Listeners, func(l Listener) bool { return l.Name == e.name })
		switch {
		case at < 0 && s.isControllerListener(e.name):
			continue
		case at < 0:
			return fmt.Errorf("has %s, which is not among listeners (%s)", e.name, s.text("listeners"))
		case e.host != "" && isWildcard(e.host):
			return fmt.Errorf("gives %s the host %s, which no client can connect to; give a real name, or leave the setting out", e.name, e.host)
		}
		node.Listeners[at].AdvertisedHost, node.Listeners[at].AdvertisedPort = e.host, e.port
	}
	return nil
}

func (s *Settings) readInterBroker(node *Node) error {
	if !node.Broker {
		return nil
	}
	clients := slices.DeleteFunc(slices.Clone(node.Listeners), func(l Listener) bool { return l.Controller })
	if len(clients) == 0 {
		return s.blame("listeners", errors.New("has no listener for clients"))
	}
	key := "inter.broker.listener.name"
	if s.text(key) == "" {
		key = "security.inter.broker.protocol"
	}
	node.InterBrokerListener = strings.ToUpper(s.text(key))
	switch {
	case slices.ContainsFunc(clients, func(l Listener) bool { return l.Name == node.InterBrokerListener }):
	case s.isSet(key):
		return s.blame(key, fmt.Errorf("is %s, which is not among the listeners for brokers and clients", node.InterBrokerListener))
	default:
		node.InterBrokerListener = clients[0].Name
	}
	return nil
}
