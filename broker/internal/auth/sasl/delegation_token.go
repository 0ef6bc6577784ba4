package sasl

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// TokenKey is the secret key of delegation tokens. Without one they are off.
type TokenKey string

// TokenKeyOf returns a node's key.
func TokenKeyOf(settings *config.Settings) TokenKey {
	return TokenKey(setting.DelegationTokenSecretKey.Get(settings))
}

// HMAC returns a token's secret. It is derived as in Kafka, so an imported token keeps its own.
func (k TokenKey) HMAC(tokenID string) []byte {
	mac := hmac.New(sha512.New, []byte(k))
	mac.Write([]byte(tokenID))
	return mac.Sum(nil)
}

// credential returns what checks a SCRAM login with a token, and whom that login proves.
// The token's id stands for the user name, and its HMAC in Base64 for the password.
func (k TokenKey) credential(scheme scramScheme, image *metadata.Image, tokenID string) (*metadata.Credential, *identity, error) {
	if k == "" {
		return nil, nil, errors.New("delegation tokens are off, as this node has no delegation.token.secret.key")
	}
	token := image.DelegationToken(tokenID)
	if token == nil || token.HasExpired(time.Now().UnixMilli()) {
		return nil, nil, errCredentials
	}
	owner, isUser := strings.CutPrefix(token.Owner, "User:")
	if !isUser {
		return nil, nil, errCredentials
	}
	salt, salted, err := scheme.salt(base64.StdEncoding.EncodeToString(k.HMAC(tokenID)))
	if err != nil {
		return nil, nil, err
	}
	proved := &identity{user: owner, viaToken: true, expires: time.UnixMilli(token.ExpiryTimestamp)}
	return new(scheme.credential(tokenID, minIterations, salt, salted)), proved, nil
}
