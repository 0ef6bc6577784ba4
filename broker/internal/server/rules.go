package server

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
)

const (
	// stallTimeout closes a connection that falls silent inside a request.
	stallTimeout = 30 * time.Second
	// loginTimeout closes a connection that has not finished TLS and SASL.
	loginTimeout = 30 * time.Second
	// never is a timeout that is switched off, yet can be added to a time.
	never = 100 * 365 * 24 * time.Hour
)

// rules is what one version of the settings says to one listener's new connections.
type rules struct {
	settings *config.Settings
	// unread is a later version of the settings, whose rules could not be read at triedAt.
	unread  *config.Settings
	triedAt time.Time

	security

	maxRequestBytes, maxLoginBytes int
	idleTimeout                    time.Duration
	// Zero leaves a socket's buffer to the kernel, which sizes it to the traffic.
	sendBufferBytes, receiveBufferBytes int

	broker, listener allowance
	// protected exempts the traffic between nodes from the broker's allowance,
	// so that clients cannot crowd it out.
	protected        bool
	maxPerHost       int
	maxPerHostByName map[string]int
}

// allowance bounds open connections, and new ones a second.
type allowance struct{ open, perSecond int }

// readRules takes the listener's previous rules, if it has any.
func readRules(settings *config.Settings, l config.Listener, previous *rules, logger zerolog.Logger) (*rules, error) {
	own, node := settings.ForListener(l.Name, ""), settings.Node()
	r := &rules{
		settings:        settings,
		maxRequestBytes: setting.SocketRequestMaxBytes.Get(settings),
		maxLoginBytes:   setting.SASLServerMaxReceiveSize.Get(own),
		idleTimeout:     setting.ConnectionsMaxIdleMs.Get(settings),
		broker:          readAllowance(settings),
		listener:        readAllowance(own),
		protected:       l.Controller || l.Name == node.InterBrokerListener && clientListeners(node) > 1,
		maxPerHost:      setting.MaxConnectionsPerIP.Get(settings),
	}
	if r.protected && r.listener == r.broker {
		r.listener = allowance{math.MaxInt32, math.MaxInt32}
	}
	if r.idleTimeout <= 0 || r.idleTimeout > never {
		r.idleTimeout = never
	}
	if setting.SocketSendBufferBytes.IsSet(settings) {
		r.sendBufferBytes = setting.SocketSendBufferBytes.Get(settings)
	}
	if setting.SocketReceiveBufferBytes.IsSet(settings) {
		r.receiveBufferBytes = setting.SocketReceiveBufferBytes.Get(settings)
	}
	var err error
	if r.security, err = readSecurity(settings, l, previous, logger); err != nil {
		return nil, err
	}
	r.maxPerHostByName, err = readHostOverrides(setting.MaxConnectionsPerIPOverrides.Get(settings))
	return r, err
}

func readAllowance(settings *config.Settings) allowance {
	return allowance{setting.MaxConnections.Get(settings), setting.MaxConnectionCreationRate.Get(settings)}
}

func clientListeners(node config.Node) (count int) {
	for _, l := range node.Listeners {
		if !l.Controller {
			count++
		}
	}
	return count
}

// readHostOverrides returns the counts of max.connections.per.ip.overrides by IP address.
func readHostOverrides(text string) (map[string]int, error) {
	hosts, err := parseHostCounts(text)
	if err != nil {
		return nil, fmt.Errorf("max.connections.per.ip.overrides: %w", err)
	}
	overrides := make(map[string]int)
	for _, h := range hosts {
		addresses, err := net.LookupIP(h.host)
		if err != nil {
			return nil, fmt.Errorf("max.connections.per.ip.overrides: %w", err)
		}
		for _, address := range addresses {
			overrides[address.String()] = h.count
		}
	}
	return overrides, nil
}

type hostCount struct {
	host  string
	count int
}

// parseHostCounts reads "host:count,host:count".
func parseHostCounts(text string) (hosts []hostCount, err error) {
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		colon := strings.LastIndexByte(entry, ':')
		count, err := strconv.Atoi(entry[colon+1:])
		if colon < 0 || err != nil {
			return nil, fmt.Errorf("%q is not host:count", entry)
		}
		hosts = append(hosts, hostCount{strings.Trim(entry[:colon], "[]"), count})
	}
	return hosts, nil
}
