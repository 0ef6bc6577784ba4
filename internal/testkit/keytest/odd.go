package keytest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"math/big"
)

// NegativeSerial is [Issue] for a certificate whose serial number is negative,
// which crypto/x509 will not make. Only Raw shows the sign.
func NegativeSerial(issuer *Party, name string) *Party {
	p := Issue(issuer, name, func(c *x509.Certificate) { c.SerialNumber = big.NewInt(0x7a7a7a7a) })
	if issuer == nil {
		issuer = p
	}
	p.rewrite(issuer, "\x02\x04\x7a\x7a\x7a\x7a", "\x02\x04\xfa\x7a\x7a\x7a")
	return p
}

// UnknownCurve returns an authority whose certificate is whole, but in Raw names
// a curve that crypto/x509 lacks.
func UnknownCurve(name string) *Party {
	const p256, prime239v1 = "\x2a\x86\x48\xce\x3d\x03\x01\x07", "\x2a\x86\x48\xce\x3d\x03\x01\x04"
	p := Issue(nil, name)
	p.rewrite(p, p256, prime239v1)
	return p
}

// rewrite replaces bytes of the certificate's body, and signs it again.
func (p *Party) rewrite(issuer *Party, from, to string) {
	var signed struct {
		Body      asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}
	Must(asn1.Unmarshal(bytes.Replace(p.Raw, []byte(from), []byte(to), 1), &signed))
	sum := sha256.Sum256(signed.Body.FullBytes)
	signature := Must(ecdsa.SignASN1(rand.Reader, issuer.Key, sum[:]))
	signed.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	p.Raw = Must(asn1.Marshal(signed))
}
