// Package clientconfig turns Kafka's client properties into the options of a franz-go
// client, for the command line and for a broker that mirrors another cluster.
//
// It knows nothing of the environment or of config providers. The only files that it
// reads are the stores that ssl.keystore.location and ssl.truststore.location name.
package clientconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
)

// dialTimeout covers a connection and its TLS handshake.
const dialTimeout = 10 * time.Second

// Dial opens a connection, as [net.Dialer.DialContext] does.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// Config says how to reach a cluster.
type Config struct {
	Properties map[string]string
	// Dial is nil for the operating system's network.
	Dial Dial
	// Kerberos is called if sasl.mechanism is GSSAPI.
	Kerberos func() (sasl.Mechanism, error)
}

// Options returns the client options for addresses, client.id, TLS and SASL.
func (c Config) Options() ([]kgo.Opt, error) {
	p := c.Properties
	var seeds []string
	for _, server := range strings.FieldsFunc(p["bootstrap.servers"], func(r rune) bool { return r == ',' || r == ' ' }) {
		// People paste listeners here, and Java's clients accept them.
		if _, address, named := strings.Cut(server, "://"); named {
			server = address
		}
		seeds = append(seeds, server)
	}
	if len(seeds) == 0 {
		return nil, errors.New("no broker is named; pass --bootstrap-server HOST:PORT")
	}
	options := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.ClientID(cmp.Or(p["client.id"], "klamm")), kgo.MetadataMinAge(100 * time.Millisecond)}

	dial := c.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	transport, usesSASL := Protocol(p)
	switch transport {
	case "PLAINTEXT":
	case "SSL":
		config, err := TLS(p)
		if err != nil {
			return nil, err
		}
		dial = overTLS(dial, p, config)
	default:
		return nil, fmt.Errorf("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, not %q", strings.ToUpper(p["security.protocol"]))
	}
	options = append(options, kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		return dial(ctx, network, address)
	}))
	if usesSASL {
		mechanism, err := c.mechanism()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// Protocol splits security.protocol into its transport, in capitals, and whether SASL runs over it.
func Protocol(p map[string]string) (transport string, usesSASL bool) {
	return strings.CutPrefix(strings.ToUpper(cmp.Or(p["security.protocol"], "PLAINTEXT")), "SASL_")
}
