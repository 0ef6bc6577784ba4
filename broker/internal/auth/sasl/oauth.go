package sasl

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// validator says whose a bearer token is.
type validator func(ctx context.Context, token string) (*identity, error)

// signedTokenValidator is Kafka's class for signed tokens, in whichever package a
// release has it. Package config has refused every class that is not Kafka's own.
const signedTokenValidator = ".OAuthBearerValidatorCallbackHandler"

var errScope = errors.New("the token lacks a required scope")

// newOAuth serves RFC 7628. Signing keys in the settings always mean signed
// tokens, even where Kafka, lacking its validator class, would take any.
func (r *Realm) newOAuth(settings *config.Settings, options map[string]string, logger zerolog.Logger) (func() conversation, error) {
	keysKey := setting.SASLOAuthBearerJWKSEndpointURL
	var validate validator
	var err error
	switch {
	case keysKey.Get(settings) != "":
		if validate, err = r.signedTokens(settings, options, logger); err != nil {
			return nil, err
		}
	case strings.Contains(setting.SASLServerCallbackHandlerClass.Get(settings), signedTokenValidator),
		strings.HasSuffix(setting.SASLOAuthBearerJWTValidatorClass.Get(settings), ".BrokerJwtValidator"), options == nil:
		return nil, fmt.Errorf("OAUTHBEARER needs %s, or for unsecured tokens the JAAS module %s with no validator class", keysKey, loginModules[oauthName])
	default:
		if validate, err = unsecuredTokens(options); err != nil {
			return nil, err
		}
		logger.Warn().Msg("OAUTHBEARER takes unsecured tokens, so anyone can log in as anyone; set " + keysKey.Name + " outside development")
	}
	return func() conversation { return (&oauthExchange{validate: validate}).step }, nil
}

type oauthExchange struct {
	validate validator
	// refusal waits for the client to acknowledge the challenge that announced it.
	refusal error
}

func (e *oauthExchange) step(ctx context.Context, message []byte, _ *metadata.Image) ([]byte, *identity, error) {
	if e.refusal != nil {
		return nil, nil, e.refusal
	}
	id, token, err := parseOAuthMessage(string(message))
	if err != nil {
		return nil, nil, err
	}
	proved, err := e.validate(ctx, token)
	if err == nil {
		return nil, proved, checkAuthorizationID(id, proved.user)
	}
	challenge := `{"status":"invalid_token"}`
	if errors.Is(err, errScope) {
		challenge = `{"status":"insufficient_scope"}`
	}
	// Clients look for the status in the final error too, where Kafka repeats it.
	e.refusal = fmt.Errorf("%w: %s", err, challenge)
	return []byte(challenge), nil, nil
}

// parseOAuthMessage reads "n,[a=id],^Aauth=Bearer token^A[key=value^A]...^A".
func parseOAuthMessage(message string) (authorizationID, token string, err error) {
	header, pairs, _ := strings.Cut(message, "\x01")
	gs2 := strings.SplitN(header, ",", 3)
	if len(gs2) == 3 && gs2[0] == "n" && gs2[2] == "" && (gs2[1] == "" || strings.HasPrefix(gs2[1], "a=")) {
		for pair := range strings.SplitSeq(pairs, "\x01") {
			credentials, isAuth := strings.CutPrefix(pair, "auth=")
			if scheme, token, _ := strings.Cut(credentials, " "); isAuth && strings.EqualFold(scheme, "bearer") {
				return unescapeName(strings.TrimPrefix(gs2[1], "a=")), strings.TrimSpace(token), nil
			}
		}
	}
	return "", "", errors.New("the message does not hold a bearer token")
}
