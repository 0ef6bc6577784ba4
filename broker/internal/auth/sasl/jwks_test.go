package sasl

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/keytest"
)

type members = map[string]any

func parseOne(t *testing.T, base, changes members) (keys []signingKey, log string) {
	key := maps.Clone(base)
	maps.Copy(key, changes)
	var out bytes.Buffer
	keys, err := parseKeySet(keytest.Must(json.Marshal(members{"keys": []any{key}})), zerolog.New(&out))
	require.NoError(t, err)
	return keys, out.String()
}

func TestKeyIsTakenAsProvidersWriteIt(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	requireTaken := func(expected interface{ Equal(crypto.PublicKey) bool }, base, changes members) {
		keys, log := parseOne(t, base, changes)
		require.Empty(t, log)
		require.True(t, expected.Equal(keys[0].key), changes)
	}

	rsaKey := &keytest.Must(rsa.GenerateKey(rand.Reader, minRSABits)).PublicKey
	for _, changes := range []members{
		{"x5t": base64.URLEncoding.EncodeToString(make([]byte, 20))},
		{"x5t": "AB:CD", "x5t#S256": "=", "x5u": "::", "x5c": []string{"not a certificate"}},
		{"n": base64.StdEncoding.EncodeToString(rsaKey.N.Bytes())},
		{"n": encode(append([]byte{0}, rsaKey.N.Bytes()...)), "e": "AAEAAQ=="},
		{"use": "sig", "key_ops": []string{"sign", "verify"}, "alg": "RSA256", "x": nil, "d": ""},
	} {
		requireTaken(rsaKey, members{"kty": "RSA", "n": encode(rsaKey.N.Bytes()), "e": "AQAB"}, changes)
	}

	var ecKey *ecdsa.PublicKey
	var point []byte
	for point == nil || point[1] != 0 { // every second x on this curve begins with a zero
		ecKey = &keytest.Must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)).PublicKey
		point = keytest.Must(ecKey.Bytes())
	}
	requireTaken(ecKey, members{"kty": "EC", "crv": "P-521"}, members{"x": encode(point[2:67]), "y": encode(append([]byte{0}, point[67:]...))})
}

func TestKeyThatIsLeftOutIsLoggedByItsID(t *testing.T) {
	good := members{"kid": "the-id", "kty": "OKP", "crv": "Ed25519", "x": base64.RawURLEncoding.EncodeToString(make([]byte, 32))}
	keys, _ := parseOne(t, good, nil)
	require.Len(t, keys, 1)
	for _, changes := range []members{
		{"use": "enc"}, {"key_ops": []string{"encrypt"}}, {"crv": "Ed448"}, {"x": "AAAA"}, {"x": "?"}, {"kty": "oct", "k": "AAAA"},
		{"kty": "RSA", "n": "AQAB", "e": "AQAB"}, {"kty": "EC", "crv": "P-256", "y": "AQ"},
		{"kty": "EC", "crv": "P-256", "y": bytes.Repeat([]byte{1}, 33)},
	} {
		keys, log := parseOne(t, good, changes)
		require.Empty(t, keys, changes)
		require.Contains(t, log, `"kid":"the-id"`, changes)
	}
}
