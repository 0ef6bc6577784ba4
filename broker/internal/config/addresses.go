package config

import (
	"cmp"
	"net"
	"strconv"
	"strings"
)

// oldAddressKeys named a broker's one address before there were listeners.
var oldAddressKeys = []string{"host.name", "port", "advertised.host.name", "advertised.port"}

// deriveListeners fills in listeners and advertised.listeners from whatever
// else says where the broker should be.
func (l *loader) deriveListeners() {
	l.readOldAddress()
	advertised, isAdvertised := l.values["advertised.listeners"]
	if _, set := l.values["listeners"]; set || !isAdvertised {
		return
	}
	endpoints, err := parseEndpoints(split(advertised.raw))
	if err != nil || len(endpoints) == 0 {
		return // reported with the other errors
	}
	// Kafka would open PLAINTEXT on 9092 whatever is advertised; the images
	// open what is advertised.
	onlyPlaintext := len(endpoints) == 1 && endpoints[0].name == "PLAINTEXT"
	if onlyPlaintext && sourceOf(advertised.origin) != "$" {
		endpoints[0].port = 9092
	}
	listeners := make([]string, len(endpoints))
	for i, e := range endpoints {
		listeners[i] = e.name + "://" + net.JoinHostPort(l.hostToReach(e.host), strconv.Itoa(cmp.Or(e.port, 9092)))
	}
	l.SetDefault("listeners", strings.Join(listeners, ","), advertised.origin)
	derived := l.values["listeners"]
	derived.masked = advertised.masked
	l.values["listeners"] = derived
}

// hostToReach returns the least to listen on so that an advertised host can be reached.
func (l *loader) hostToReach(advertised string) string {
	if !l.container.InImage() && (advertised == "" || isLoopback(advertised)) {
		return cmp.Or(advertised, "localhost")
	}
	return ""
}

func (l *loader) readOldAddress() {
	var origin string
	old := func(name string) string {
		v := l.values[name]
		// A link to a service named kafka sets KAFKA_PORT to a URL.
		if trim(v.raw) == "" || strings.Contains(v.raw, "://") {
			delete(l.values, name)
			return ""
		}
		origin = v.origin
		return trim(v.raw)
	}
	host, port := old("host.name"), old("port")
	advertisedHost, advertisedPort := old("advertised.host.name"), old("advertised.port")
	_, hasListeners := l.values["listeners"]
	_, hasAdvertised := l.values["advertised.listeners"]
	if !hasAdvertised && advertisedHost+advertisedPort != "" {
		address := net.JoinHostPort(cmp.Or(advertisedHost, host), cmp.Or(advertisedPort, port, "0"))
		if !hasListeners || strings.Contains(strings.ToUpper(","+l.values["listeners"].raw), ",PLAINTEXT://") {
			l.SetDefault("advertised.listeners", "PLAINTEXT://"+address, origin)
		}
	}
	if origin != "" && !hasAdvertised {
		l.SetDefault("listeners", "PLAINTEXT://"+net.JoinHostPort(cmp.Or(host, l.hostToReach(advertisedHost)), cmp.Or(port, "9092")), origin)
	}
	if v, set := l.values["zookeeper.connect"]; set && l.values["controller.quorum.voters"].raw == "" {
		l.Warn(v.origin, "Klamm uses no ZooKeeper, so this broker is a cluster of its own; to join several, set controller.quorum.voters")
	}
}
