package sasl

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// unsecuredTokens checks the unsigned tokens that Kafka offers for development,
// by the unsecuredValidator options of JAAS.
func unsecuredTokens(options map[string]string) (validator, error) {
	userClaim := cmp.Or(options["unsecuredValidatorPrincipalClaimName"], "sub")
	scopeClaim := cmp.Or(options["unsecuredValidatorScopeClaimName"], "scope")
	requiredScope := strings.Fields(options["unsecuredValidatorRequiredScope"])
	skewMs, err := strconv.ParseUint(cmp.Or(options["unsecuredValidatorAllowableClockSkewMs"], "0"), 10, 31)
	if err != nil {
		return nil, errors.New("the JAAS option unsecuredValidatorAllowableClockSkewMs must be a number of milliseconds")
	}
	skew := time.Duration(skewMs) * time.Millisecond

	return func(_ context.Context, token string) (*identity, error) {
		parts := strings.SplitN(token, ".", 4)
		var header, claims map[string]any
		if len(parts) != 3 || parts[2] != "" || !decodePart(parts[0], &header) || header["alg"] != "none" || !decodePart(parts[1], &claims) {
			return nil, errors.New("the token is not an unsecured JSON web token")
		}
		user, _ := claims[userClaim].(string)
		expires, hasExpiry := timeClaim(claims["exp"])
		issued, hasIssue := timeClaim(claims["iat"])
		switch now := time.Now(); {
		case strings.TrimSpace(user) == "" || !hasExpiry:
			return nil, fmt.Errorf("the token needs the claims exp and %s", userClaim)
		case !expires.After(now.Add(-skew)):
			return nil, errors.New("the token has expired")
		case hasIssue && (issued.After(now.Add(skew)) || !expires.After(issued)):
			return nil, errors.New("the token was issued in the future, or after its own end")
		}
		granted, isList := claims[scopeClaim].([]any)
		if !isList {
			granted = []any{claims[scopeClaim]}
		}
		for _, scope := range requiredScope {
			if !slices.Contains(granted, any(scope)) {
				return nil, errScope
			}
		}
		return &identity{user: user, expires: expires}, nil
	}, nil
}

func decodePart(part string, into any) bool {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "="))
	return err == nil && json.Unmarshal(data, into) == nil
}

func timeClaim(claim any) (time.Time, bool) {
	const latest = 1e12 // seconds, which still fit an int64 as milliseconds
	seconds, ok := claim.(float64)
	return time.UnixMilli(int64(min(max(seconds, 0), latest) * 1000)), ok
}

// unsecuredToken makes a node's own token from the unsecuredLogin options of JAAS.
func unsecuredToken(options map[string]string) (string, error) {
	lifetime, err := strconv.ParseInt(cmp.Or(options["unsecuredLoginLifetimeSeconds"], "3600"), 10, 32)
	if err != nil {
		return "", errors.New("the JAAS option unsecuredLoginLifetimeSeconds must be a number")
	}
	claims := make(map[string]any)
	for option, value := range options {
		switch kind, name, _ := strings.Cut(option, "_"); {
		case kind == "unsecuredLoginStringClaim":
			claims[name] = value
		case kind == "unsecuredLoginNumberClaim":
			claims[name] = json.Number(value)
		case kind == "unsecuredLoginListClaim" && value != "":
			claims[name] = strings.Split(value[1:], value[:1]) // the first character is the separator
		}
	}
	if len(claims) == 0 {
		return "", errors.New("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url, or the JAAS option unsecuredLoginStringClaim_sub")
	}
	now := time.Now().Unix()
	claims["iat"], claims["exp"] = now, now+lifetime
	payload, err := json.Marshal(claims)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + ".", err
}
