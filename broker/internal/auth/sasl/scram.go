package sasl

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/klamm/klamm/broker/internal/metadata"
)

var errSCRAMMessage = errors.New("the message is not valid SCRAM")

// newSCRAM serves RFC 5802 to the users and delegation tokens in the cluster's metadata. Nodes must
// reach a controller before they have any metadata, so its listener also knows
// the username and password that JAAS gives them.
func newSCRAM(name string, options map[string]string, controller bool, tokenKey TokenKey) (func() conversation, error) {
	scheme := scramSchemeNamed(name)
	var node *metadata.Credential
	if user, password := options["username"], options["password"]; controller && user != "" && password != "" {
		salt, salted, err := scheme.salt(password)
		if err != nil {
			return nil, err
		}
		node = new(scheme.credential(user, minIterations, salt, salted))
	}
	return func() conversation { return (&scramExchange{scheme: scheme, node: node, tokenKey: tokenKey}).step }, nil
}

// scramExchange is written out here because libraries refuse what Kafka takes:
// librdkafka before 2.6 puts its own nonce in front of the final one.
type scramExchange struct {
	scheme   scramScheme
	node     *metadata.Credential
	tokenKey TokenKey

	credential       *metadata.Credential // nil before the first message
	claimed          *identity
	gs2Header, nonce string
	// transcript is the start of what both sides sign.
	transcript string
}

func (e *scramExchange) step(_ context.Context, token []byte, image *metadata.Image) ([]byte, *identity, error) {
	if e.credential == nil {
		challenge, err := e.challenge(string(token), image)
		return []byte(challenge), nil, err
	}
	signature, err := e.verify(string(token))
	if err != nil {
		return nil, nil, err
	}
	return []byte("v=" + base64.StdEncoding.EncodeToString(signature)), e.claimed, nil
}

// challenge answers "n,[a=id],n=user,r=nonce[,extensions]".
func (e *scramExchange) challenge(message string, image *metadata.Image) (string, error) {
	fields := strings.SplitN(message, ",", 5)
	if len(fields) < 4 || fields[0] != "n" && fields[0] != "y" {
		return "", errSCRAMMessage
	}
	id, hasID := strings.CutPrefix(fields[1], "a=")
	user, hasUser := strings.CutPrefix(fields[2], "n=")
	nonce, hasNonce := strings.CutPrefix(fields[3], "r=")
	if !hasID && id != "" || !hasUser || !hasNonce || nonce == "" {
		return "", errSCRAMMessage
	}
	user = unescapeName(user)
	if err := checkAuthorizationID(unescapeName(id), user); err != nil {
		return "", err
	}

	credential := image.Credential(user, e.scheme.id)
	e.claimed = &identity{user: user}
	if len(fields) == 5 && strings.Contains(","+strings.ToLower(fields[4])+",", ",tokenauth=true,") {
		var err error
		if credential, e.claimed, err = e.tokenKey.credential(e.scheme, image, user); err != nil {
			return "", err
		}
	} else if e.node != nil && e.node.User == user {
		credential = e.node
	}
	if credential == nil {
		// A user may have a credential for the other mechanism alone.
		return "", refuse(user, image.Credential(user, scramSchemeNamed(scram256Name).id) != nil || image.Credential(user, scramSchemeNamed(scram512Name).id) != nil)
	}
	e.credential, e.gs2Header, e.nonce = credential, fields[0]+","+fields[1]+",", nonce+rand.Text()
	challenge := fmt.Sprintf("r=%s,s=%s,i=%d", e.nonce, base64.StdEncoding.EncodeToString(credential.Salt), credential.Iterations)
	e.transcript = message[len(e.gs2Header):] + "," + challenge + ","
	return challenge, nil
}

// verify checks "c=binding,r=nonce[,extensions],p=proof" and returns the broker's own proof.
func (e *scramExchange) verify(message string) (signature []byte, err error) {
	at := strings.LastIndex(message, ",p=")
	if at < 0 {
		return nil, errSCRAMMessage
	}
	fields := strings.SplitN(message[:at], ",", 3)
	proof, err := base64.StdEncoding.DecodeString(message[at+len(",p="):])
	if err != nil || len(fields) < 2 || !strings.HasPrefix(fields[0], "c=") || !strings.HasPrefix(fields[1], "r=") || !strings.HasSuffix(fields[1], e.nonce) {
		return nil, errSCRAMMessage
	}

	signed := e.transcript + message[:at]
	clientKey := e.scheme.sign(e.credential.StoredKey, signed)
	if len(proof) != len(clientKey) {
		return nil, refuse(e.claimed.user, !e.claimed.viaToken)
	}
	subtle.XORBytes(clientKey, clientKey, proof)
	if !hmac.Equal(e.scheme.digest(clientKey), e.credential.StoredKey) {
		return nil, refuse(e.claimed.user, !e.claimed.viaToken)
	}
	return e.scheme.sign(e.credential.ServerKey, signed), nil
}

func unescapeName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "=2C", ","), "=3D", "=")
}
