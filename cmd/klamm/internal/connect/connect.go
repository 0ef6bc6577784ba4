// Package connect turns Kafka's client properties, from a file or from flags,
// into a connected franz-go client. Every client command of klamm uses it.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/keyname"
)

// Properties are a client's settings, under Kafka's names.
type Properties map[string]string

// ParsePairs reads the KEY=VALUE arguments of a flag.
func ParsePairs(flag string, pairs []string) (Properties, error) {
	parsed := Properties{}
	for i, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			// The text is not shown, since it may be a password.
			return nil, fmt.Errorf("%s number %d is not KEY=VALUE", flag, i+1)
		}
		parsed[key] = value
	}
	return parsed, nil
}

// With returns the properties with others laid over them.
func (p Properties) With(others Properties) Properties {
	joined := Properties{}
	maps.Copy(joined, p)
	maps.Copy(joined, others)
	return joined
}

// Options returns the client options for addresses, client.id, TLS and SASL.
func (p Properties) Options() ([]kgo.Opt, error) {
	p, err := p.withLoginOfJVM()
	if transport, _ := clientconfig.Protocol(p); err == nil && transport == "SSL" {
		p, err = p.withTrustStoreOfJVM()
	}
	if err != nil {
		return nil, err
	}
	return clientconfig.Config{Properties: p, Kerberos: p.kerberosMechanism}.Options()
}

// Timeout returns default.api.timeout.ms: how long to wait for a broker to
// appear, and then for an admin request.
func (p Properties) Timeout() (time.Duration, error) {
	text := cmp.Or(p["default.api.timeout.ms"], "60000")
	millis, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("default.api.timeout.ms must be a number of milliseconds, not %q", text)
	}
	return time.Duration(millis) * time.Millisecond, nil
}

// Dial returns a client once a broker has answered it. Like Kafka's tools it
// waits for one that is still starting, which scripts rely on.
func (p Properties) Dial(ctx context.Context, more ...kgo.Opt) (*kgo.Client, error) {
	return p.dial(ctx, isFinal, more)
}

// DialOnce is Dial for a person at a prompt, who would rather hear at once that no broker is there.
func (p Properties) DialOnce(ctx context.Context, more ...kgo.Opt) (*kgo.Client, error) {
	return p.dial(ctx, func(err error) bool { return err != nil }, more)
}

func (p Properties) dial(ctx context.Context, isFinal func(error) bool, more []kgo.Opt) (*kgo.Client, error) {
	options, err := p.Options()
	if err != nil {
		return nil, err
	}
	timeout, err := p.Timeout()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(append(append(options, kgo.WithDecompressor(Decompressor{})), more...)...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var cause error
	for ctx.Err() == nil && !isFinal(cause) {
		err := client.Ping(ctx)
		if err == nil {
			return client, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
	client.Close()
	return nil, fmt.Errorf("cannot connect to %s: %w", p["bootstrap.servers"], cmp.Or(cause, ctx.Err()))
}

// isFinal reports whether a broker answered, and trying again would change nothing.
func isFinal(err error) bool {
	_, refused := errors.AsType[*kerr.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return refused && !kerr.IsRetriable(err) || untrusted || notTLS || errors.Is(err, kerberos.ErrNoTicket)
}

// Ignored names, for a warning, each property that does not make the connection,
// and each part of a store that is of no use. A property that may be a loose line of a secret goes unnamed.
func (p Properties) Ignored() (ignored []string) {
	for _, key := range slices.Sorted(maps.Keys(p)) {
		switch {
		case reads(key):
		case p[key] != "" && keyname.Plausible(key), key == "acks", key == "retries":
			ignored = append(ignored, "the client setting "+key)
		default:
			ignored = append(ignored, "a line of the client settings that sets no key")
		}
	}
	return append(slices.Compact(ignored), p.ignoredInStores()...)
}

func reads(key string) bool {
	return strings.HasPrefix(key, "ssl.") || strings.HasPrefix(key, "sasl.") || isRegistryKey(key) || configprovider.IsKey(key) ||
		key == "bootstrap.servers" || key == "client.id" || key == "security.protocol" || key == "default.api.timeout.ms"
}
