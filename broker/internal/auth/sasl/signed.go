package sasl

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
)

// signatures leaves out "none", and HMAC, for which a public key could pass as the secret.
var signatures = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// signedTokens checks JSON web tokens against the listener's signing keys.
func (r *Realm) signedTokens(settings *config.Settings, options map[string]string, logger zerolog.Logger) (validator, error) {
	expected := jwt.Expected{
		Issuer:      setting.SASLOAuthBearerExpectedIssuer.Get(settings),
		AnyAudience: setting.SASLOAuthBearerExpectedAudience.Get(settings),
	}
	if err := checkExpected(settings, setting.SASLOAuthBearerExpectedAudience.Ref, setting.SASLOAuthBearerAllowUnverifiedAudience, logger); err != nil {
		return nil, err
	}
	if err := checkExpected(settings, setting.SASLOAuthBearerExpectedIssuer.Ref, setting.SASLOAuthBearerAllowUnverifiedIssuer, logger); err != nil {
		return nil, err
	}
	var err error
	if r.keys, err = openKeySet(settings, options, r.keys, r.running, r.logger); err != nil {
		return nil, err
	}
	skew := setting.SASLOAuthBearerClockSkewSeconds.Get(settings)
	userClaim := setting.SASLOAuthBearerSubClaimName.Get(settings)

	return func(ctx context.Context, text string) (*identity, error) {
		token, err := jwt.ParseSigned(text, signatures)
		if err != nil {
			return nil, errors.New("the token is not a signed JSON web token")
		}
		var standard jwt.Claims
		var all map[string]any
		if !r.keys.verify(ctx, token.Headers[0].KeyID, func(key crypto.PublicKey) bool { return token.Claims(key) == nil }) {
			return nil, errors.New("no known key signed the token")
		}
		if token.UnsafeClaimsWithoutVerification(&standard, &all) != nil {
			return nil, errors.New("the token's claims are not JSON of the standard types")
		}
		user, _ := all[userClaim].(string)
		switch user = strings.TrimSpace(user); {
		case standard.Expiry == nil || standard.IssuedAt == nil || user == "":
			return nil, fmt.Errorf("the token needs the claims exp, iat and %s", userClaim)
		case *standard.Expiry < *standard.IssuedAt:
			return nil, errors.New("the token was issued after its own end")
		}
		// As in Kafka, iat may be ahead of this clock. Only nbf holds a token back.
		standard.IssuedAt = nil
		if err := standard.ValidateWithLeeway(expected, skew); err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "go-jose/go-jose/jwt: "))
		}
		return &identity{user: user, expires: standard.Expiry.Time()}, nil
	}, nil
}

// checkExpected lets a claim go unchecked only if the settings say so outright.
func checkExpected(settings *config.Settings, key setting.Ref[setting.Broker], waiver setting.BrokerKey[bool], logger zerolog.Logger) error {
	switch expected, _ := settings.Lookup(key); {
	case len(setting.Items(expected)) > 0:
	case waiver.Get(settings):
		logger.Warn().Msgf("OAUTHBEARER takes tokens that may be meant for others, because %s is not set", key)
	default:
		return fmt.Errorf("OAUTHBEARER needs %s, or %s=true", key, waiver)
	}
	return nil
}
