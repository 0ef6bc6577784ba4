package keystore

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/klamm/klamm/internal/keystore/keytest"
)

// These write a PKCS#12 file with no MAC, in the indefinite lengths of Bouncy Castle.

func constructed(tag byte, parts ...[]byte) []byte {
	return slices.Concat([]byte{tag, 0x80}, slices.Concat(parts...), []byte{0, 0})
}

func sequence(parts ...[]byte) []byte { return constructed(0x30, parts...) }

func typed(name string, value []byte, more ...[]byte) []byte {
	return sequence(oid(name), constructed(0xa0, value), slices.Concat(more...))
}

func oid(name string) []byte {
	return encodeDER(asn1.TagOID, must(must(x509.ParseOID(name)).MarshalBinary()))
}

func inPieces(content []byte) []byte {
	var pieces [][]byte
	for piece := range slices.Chunk(content, 100) {
		pieces = append(pieces, must(asn1.Marshal(piece)))
	}
	return constructed(0x24, pieces...)
}

func marked(attribute, value string) []byte {
	return constructed(0x31, sequence(oid(attribute), constructed(0x31, inPieces([]byte(value)))))
}

func certificateIn(p *keytest.Party, marks ...[]byte) []byte {
	return typed(certificateBag, typed("1.2.840.113549.1.9.22.1", inPieces(p.Raw)), marks...)
}

func keyIn(p *keytest.Party, password string, marks ...[]byte) []byte {
	return typed(encryptedKeyBag, must(pkcs8.MarshalPrivateKey(p.Key, []byte(password), nil)), marks...)
}

func fileOf(bags ...[]byte) []byte {
	var safes [][]byte
	for _, bag := range bags {
		safes = append(safes, typed(plainContent, inPieces(sequence(bag))))
	}
	return sequence(must(asn1.Marshal(3)), typed(plainContent, inPieces(sequence(safes...))))
}

func TestStoreWithNoMACOpensWhetherOrNotAPasswordIsSet(t *testing.T) {
	cacerts := must(pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{root.Certificate}, ""))
	for _, password := range []string{"", "changeit"} {
		require.Equal(t, []string{"root"}, trustedNames(parse(t, Source{path: "file", password: password}, cacerts)))
	}

	var encrypted []asn1.RawValue
	must(asn1.Unmarshal(keytest.Format("PKCS12").TrustStore(root), &encrypted))
	withoutMAC := must(asn1.Marshal(encrypted[:2]))
	require.Equal(t, []string{"root"}, trustedNames(parse(t, asTrust, withoutMAC)))
	for password, reason := range map[string]string{"": "its password is not set", "wrong": "the password is wrong"} {
		_, err := Source{path: "file", password: password}.Parse(withoutMAC)
		require.ErrorContains(t, err, reason)
	}
}

func TestChangedStoreFailsItsMAC(t *testing.T) {
	content := must(pkcs12.Modern.Encode(node.Key, node.Certificate, nil, password))
	content[len(content)-120] ^= 1 // in the key, which a trust store does not open
	_, err := asTrust.Parse(content)
	require.ErrorContains(t, err, "the file is damaged")
}

func TestEmptyPasswordOpensAStore(t *testing.T) {
	for _, encoder := range []*pkcs12.Encoder{pkcs12.Modern, pkcs12.LegacyRC2} {
		require.Len(t, parse(t, Source{path: "file", wantKeys: true}, must(encoder.Encode(node.Key, node.Certificate, nil, ""))).Identities, 1)
	}
}

func TestStoreWithSeveralKindsOfEntryGivesWhatJavaDoes(t *testing.T) {
	second, stray := keytest.Issue(root, "second"), keytest.Issue(nil, "stray")
	content := fileOf(
		keyIn(node, "key-secret", marked(localKeyID, "1")), keyIn(second, password, marked(localKeyID, "2")),
		typed("1.2.840.113549.1.12.10.1.5", sequence()), // a secret key
		certificateIn(issuer), certificateIn(stray), certificateIn(root, marked(trustedKeyUsage, "any")),
		certificateIn(second, marked(localKeyID, "2")), certificateIn(node, marked(localKeyID, "1")))

	keys := parse(t, Source{path: "file", password: password, keyPassword: "key-secret", wantKeys: true}, content)
	require.Len(t, keys.Identities, 2)
	require.Equal(t, [][]byte{node.Raw, issuer.Raw, root.Raw}, keys.Identities[0].Certificate)
	require.Equal(t, [][]byte{second.Raw, root.Raw}, keys.Identities[1].Certificate)
	require.Len(t, keys.Warnings, 2)

	trusted := parse(t, asTrust, content)
	require.Equal(t, []string{"root", "second", "node"}, trustedNames(trusted))
	require.Len(t, trusted.Warnings, 3)
	require.Contains(t, trusted.Warnings[2], `"CN=stray" is left out: it is not marked as trusted`)

	_, err := asKeys.Parse(content)
	require.ErrorContains(t, err, "private key 1: ssl.key.password does not open it")
	_, err = asTrust.Parse(fileOf(certificateIn(root)))
	require.ErrorContains(t, err, "not marked as trusted", "as from openssl pkcs12 -nokeys, in which Java trusts nothing")
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := asTrust.Parse(bytes.Repeat([]byte{0x30, 0x80}, 1<<20))
	require.ErrorContains(t, err, "is not PEM, PKCS#12, JKS or JCEKS")
}

func FuzzPKCS12(f *testing.F) {
	f.Add(fileOf(typed(plainKeyBag, node.KeyDER()), certificateIn(node), certificateIn(keytest.NegativeSerial(nil, "old"), marked(trustedKeyUsage, "any"))))
	for _, encoder := range []*pkcs12.Encoder{pkcs12.Modern2026, pkcs12.LegacyRC2} {
		f.Add(must(encoder.WithIterations(1).Encode(node.Key, node.Certificate, nil, "")))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		// With no password a MAC need not fit, so changed bytes get as far as the bags.
		for _, wantKeys := range []bool{true, false} {
			if store, err := (Source{path: "file", wantKeys: wantKeys}).Parse(content); err == nil {
				require.Equal(t, wantKeys, len(store.Identities) > 0)
				require.Equal(t, wantKeys, store.Pool() == nil)
			}
		}
	})
}
