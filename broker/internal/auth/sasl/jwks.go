package sasl

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/rs/zerolog"
)

// minRSABits is the least that crypto/rsa verifies with.
const minRSABits = 1024

// signingKey is a public key with which a provider's tokens are checked.
type signingKey struct {
	id  string
	key crypto.PublicKey
}

// webKey has only the members that a signature needs. go-jose's own type refuses
// a key for a flaw in any other, such as a padded x5t, where Kafka takes it.
type webKey struct {
	ID         string   `json:"kid"`
	Type       string   `json:"kty"`
	Use        string   `json:"use"`
	Operations []string `json:"key_ops"`
	Curve      string   `json:"crv"`
	N, E, X, Y octets
}

// octets is base64 in either alphabet, with or without padding.
type octets []byte

func (o *octets) UnmarshalText(text []byte) (err error) {
	*o, err = base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(string(text)))
	return err
}

func (o octets) number() *big.Int { return new(big.Int).SetBytes(o) }

// parseKeySet reads a JSON web key set, and logs each key that it leaves out.
// A set may be empty: that is how a provider withdraws its last key.
func parseKeySet(document []byte, logger zerolog.Logger) (keys []signingKey, err error) {
	var set struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(document, &set); err != nil {
		return nil, fmt.Errorf("not a JSON web key set: %w", err)
	}
	if set.Keys == nil {
		return nil, errors.New(`not a JSON web key set: it has no "keys"`)
	}
	for _, raw := range set.Keys {
		var member webKey
		var key crypto.PublicKey
		err := json.Unmarshal(raw, &member)
		if err == nil && (member.Use != "" && member.Use != "sig" || member.Operations != nil && !slices.Contains(member.Operations, "verify")) {
			logger.Info().Str("kid", member.ID).Msg("a key of the provider is left out, as it is not for checking signatures")
			continue
		}
		if err == nil {
			key, err = member.publicKey()
		}
		if err != nil {
			logger.Warn().Err(err).Str("kid", member.ID).Msg("a key of the provider is left out, so tokens that it signs are refused")
			continue
		}
		keys = append(keys, signingKey{member.ID, key})
	}
	return keys, nil
}

func (k webKey) publicKey() (crypto.PublicKey, error) {
	curve := map[string]elliptic.Curve{"P-256": elliptic.P256(), "P-384": elliptic.P384(), "P-521": elliptic.P521()}[k.Curve]
	switch {
	case k.Type == "RSA":
		n, e := k.N.number(), k.E.number()
		if n.BitLen() < minRSABits || e.Sign() == 0 || e.Cmp(big.NewInt(math.MaxInt32)) > 0 {
			return nil, fmt.Errorf("an RSA key needs an n of %d bits or more, and an e of at most 31", minRSABits)
		}
		return &rsa.PublicKey{N: n, E: int(e.Int64())}, nil
	case k.Type == "EC" && curve != nil:
		// Providers that write a coordinate as a number drop its leading zeros, or add one for the sign.
		size, x, y := (curve.Params().BitSize+7)/8, k.X.number(), k.Y.number()
		if max(x.BitLen(), y.BitLen()) > 8*size {
			return nil, errors.New("x or y is too long for the curve")
		}
		const uncompressed = 4
		return ecdsa.ParseUncompressedPublicKey(curve, slices.Concat([]byte{uncompressed}, x.FillBytes(make([]byte, size)), y.FillBytes(make([]byte, size))))
	case k.Type == "OKP" && k.Curve == "Ed25519" && len(k.X) == ed25519.PublicKeySize:
		return ed25519.PublicKey(k.X), nil
	}
	return nil, fmt.Errorf("kty %.20q with crv %.20q is not a whole key of RSA, of EC on P-256, P-384 or P-521, or of Ed25519", k.Type, k.Curve)
}
