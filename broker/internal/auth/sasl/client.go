package sasl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	kgosasl "github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/setting"
)

// ErrNoCredentials says that the settings are sound but give a node no identity
// of its own, which a lone broker can do without.
var ErrNoCredentials = errors.New("the node has nothing to log in with")

// Client returns how this node logs in to a listener of other nodes.
// mechanismKey names the mechanism; unset, it is GSSAPI if the listener has it, or else the listener's first.
func Client(settings *config.Settings, listener string, mechanismKey setting.BrokerKey[string]) (kgosasl.Mechanism, error) {
	name := mechanismKey.Get(settings)
	enabled := setting.SASLEnabledMechanisms.Get(settings.ForListener(listener, ""))
	if !mechanismKey.IsSet(settings) && len(enabled) > 0 && !slices.Contains(enabled, name) {
		name = enabled[0]
	}
	if err := checkMechanism(mechanismKey.Name, name); err != nil {
		return nil, err
	}
	own := settings.ForListener(listener, name)
	options, err := jaasOptions(settings, listener, name)
	if err != nil {
		return nil, err
	}

	user, password := options["username"], options["password"]
	switch {
	case name == kerberos.Mechanism && options == nil && !slices.Contains(enabled, name):
		return nil, fmt.Errorf("%s asks for GSSAPI, which the listener does not have", mechanismKey)
	case name == kerberos.Mechanism:
		return kerberosClient(settings, listener, options)
	case name == oauthName:
		return oauthClient(own, options)
	case user == "" || password == "":
		return nil, fmt.Errorf("%w: its JAAS options for %s need a username and a password", ErrNoCredentials, name)
	case name == plainName:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case name == scram256Name:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	}
	return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
}

// oauthClient gets a new token for each login, as nodes seldom connect.
func oauthClient(settings *config.Settings, options map[string]string) (kgosasl.Mechanism, error) {
	endpointKey := setting.SASLOAuthBearerTokenEndpointURL
	newToken := func(context.Context) (string, error) { return unsecuredToken(options) }
	if endpointKey.Get(settings) != "" {
		endpoint, err := newProvider(settings, endpointKey, options)
		if err != nil {
			return nil, err
		}
		g := grant{
			endpoint: endpoint,
			id:       cmp.Or(setting.SASLOAuthBearerClientCredentialsClientID.Get(settings), options["clientId"]),
			secret:   cmp.Or(setting.SASLOAuthBearerClientCredentialsClientSecret.Get(settings), options["clientSecret"]),
			scope:    cmp.Or(setting.SASLOAuthBearerScope.Get(settings), options["scope"]),
		}
		newToken = g.token
	} else if _, err := unsecuredToken(options); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCredentials, err)
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := newToken(ctx)
		return oauth.Auth{Token: token}, err
	}), nil
}

// grant is OAuth's client-credentials grant, or a file that holds the token.
type grant struct {
	endpoint          provider
	id, secret, scope string
}

func (g grant) token(ctx context.Context) (string, error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	if g.scope != "" {
		form.Set("scope", g.scope)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.endpoint.location.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(g.id, g.secret)
	body, err := g.endpoint.fetch(ctx, request)
	if err != nil || g.endpoint.isFile() {
		return strings.TrimSpace(string(body)), err
	}
	var reply struct {
		AccessToken string `json:"access_token"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.AccessToken == "" {
		return "", fmt.Errorf("%s answered with no access_token", g.endpoint.location.Redacted())
	}
	return reply.AccessToken, nil
}
