package kerberos

import (
	"bytes"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
)

// A token that sets up a context (RFC 4121, 4.1) is a DER value that holds the
// object identifier of Kerberos 5, one of these ids, and a Kerberos message.
const (
	kerberosOID = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"
	requestID   = "\x01\x00"
	replyID     = "\x02\x00"
)

func frame(id string, message []byte) ([]byte, error) {
	return asn1.Marshal(asn1.RawValue{Class: asn1.ClassApplication, IsCompound: true, Bytes: append([]byte(kerberosOID+id), message...)})
}

func unframe(id string, token []byte) ([]byte, error) {
	var value asn1.RawValue
	_, err := asn1.Unmarshal(token, &value)
	message, ok := bytes.CutPrefix(value.Bytes, []byte(kerberosOID+id))
	if err != nil || !ok || value.Class != asn1.ClassApplication || value.Tag != 0 {
		return nil, errors.New("the message is not the GSSAPI token of Kerberos 5 that was due")
	}
	return message, nil
}

// The checksum of an authenticator holds a length, 16 bytes of channel bindings, and these flags.
const (
	contextFlagsAt = 20
	mutualFlag     = 0x02
	integrityFlag  = 0x20
)

// noSecurityLayer is the offer, and also the choice: no layer, and so no size of buffer.
const noSecurityLayer = "\x01\x00\x00\x00"

// The flags of a wrap token.
const (
	fromAcceptorFlag   = 0x01
	sealedFlag         = 0x02
	acceptorSubkeyFlag = 0x04
)

// securityContext is one side's means to sign a message and to check the other's.
type securityContext struct {
	key key
	// flags are those of the tokens that this side sends.
	flags    byte
	sequence uint64
}

func newSecurityContext(sessionKey, subkey key, flags byte, sequence uint64) (*securityContext, error) {
	c := &securityContext{sessionKey, flags, sequence}
	if len(subkey.KeyValue) > 0 {
		c.key = subkey
	}
	if !slices.Contains(sessionKeyTypes(), c.key.KeyType) {
		return nil, fmt.Errorf("the session key has encryption type %d, and only AES is taken; give the service's principal AES keys", c.key.KeyType)
	}
	return c, nil
}

// checkLayers reads the other side's offer or choice. What follows it is an authorization
// id, which Kafka ignores, and which librdkafka fills with a name of its own.
func (c *securityContext) checkLayers(token []byte) error {
	payload, err := c.unwrap(token)
	if err == nil && (len(payload) < len(noSecurityLayer) || payload[0]&noSecurityLayer[0] == 0) {
		return errors.New("the other side demands a GSSAPI security layer, which Kafka's protocol does not use")
	}
	return err
}
