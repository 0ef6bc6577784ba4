package keystore

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"testing"

	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/klamm/klamm/internal/testkit/keytest"
)

// These put together files that the library does not write, from the bags of files that it does.

type contentInfo struct {
	Type    asn1.ObjectIdentifier
	Content []byte `asn1:"explicit,tag:0"`
}

type fileWithNoMAC struct {
	Version int
	Safes   contentInfo
}

type bags = []asn1.RawValue

func unmarshalAs[T any](der []byte) (value T) {
	must(asn1.Unmarshal(der, &value))
	return value
}

func bagsOf(file []byte, safe int) bags {
	safes := unmarshalAs[[]asn1.RawValue](unmarshalAs[fileWithNoMAC](file).Safes.Content)
	return unmarshalAs[bags](unmarshalAs[contentInfo](safes[safe].FullBytes).Content)
}

func keyOf(p *keytest.Party) asn1.RawValue {
	return bagsOf(must(pkcs12.Modern.Encode(p.Key, p.Certificate, nil, "")), 1)[0]
}

func unmarked(p *keytest.Party) asn1.RawValue {
	return bagsOf(must(pkcs12.Passwordless.Encode(p.Key, p.Certificate, nil, "")), 0)[0]
}

func marked(p *keytest.Party) asn1.RawValue {
	return bagsOf(must(pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{p.Certificate}, "")), 0)[0]
}

func fileOf(safes ...bags) []byte {
	plain := func(value any) contentInfo {
		return contentInfo{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}, must(asn1.Marshal(value))}
	}
	var contents []contentInfo
	for _, safe := range safes {
		contents = append(contents, plain(safe))
	}
	return must(asn1.Marshal(fileWithNoMAC{3, plain(contents)}))
}

func TestStoreWithNoMACOpensWhetherOrNotAPasswordIsSet(t *testing.T) {
	cacerts := must(pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{root.Certificate}, ""))
	for _, password := range []string{"", "changeit"} {
		require.Equal(t, []string{"root"}, trustedNames(parse(t, Source{path: "file", password: password}, cacerts)))
	}
}

func TestChangedStoreFailsItsMAC(t *testing.T) {
	content := must(pkcs12.Modern.Encode(node.Key, node.Certificate, nil, password))
	content[len(content)-120] ^= 1
	_, err := asTrust.Parse(content)
	require.ErrorContains(t, err, "the file is damaged")
}

func TestEmptyPasswordOpensAStore(t *testing.T) {
	for _, encoder := range []*pkcs12.Encoder{pkcs12.Modern, pkcs12.LegacyRC2} {
		content := must(encoder.Encode(node.Key, node.Certificate, nil, ""))
		require.Len(t, parse(t, Source{path: "file", wantKeys: true}, content).Identities, 1)
		_, err := asKeys.Parse(content)
		require.ErrorIs(t, err, errWrongPassword, "the MAC is not under the password that is set")
	}
	_, err := Source{path: "file"}.Parse(asPKCS12.TrustStore(root))
	require.ErrorContains(t, err, "its password is not set")
}

func TestKeyStoreAsATrustStoreTrustsNoMoreThanInJava(t *testing.T) {
	other := keytest.Issue(nil, "other")
	for name, c := range map[string]struct {
		certificates     bags
		trusted, leftOut []string
	}{
		"from openssl -certfile":    {bags{unmarked(node), unmarked(issuer), unmarked(other)}, []string{"node"}, []string{"issuer", "other"}},
		"an unrelated entry":        {bags{unmarked(node), unmarked(issuer), marked(other)}, []string{"node", "other"}, []string{"issuer"}},
		"the root, and its entry":   {bags{marked(root), unmarked(node), unmarked(issuer), unmarked(root)}, []string{"node", "root"}, []string{"issuer"}},
		"the issuer's entry, alone": {bags{unmarked(node), marked(issuer)}, []string{"node", "issuer"}, nil},
	} {
		store := parse(t, asTrust, fileOf(bags{keyOf(node)}, c.certificates))
		require.Equal(t, c.trusted, trustedNames(store), name)
		require.Len(t, store.Warnings, len(c.leftOut), name)
		for i, subject := range c.leftOut {
			require.Contains(t, store.Warnings[i], `"CN=`+subject+`" is left out`, name)
		}
	}
}

func TestPKCS12KeyStoreNamesWhatItLeavesOut(t *testing.T) {
	secretBag := asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 5}
	secret := asn1.RawValue{FullBytes: must(asn1.Marshal(contentInfo{secretBag, []byte("secret")}))}
	store := parse(t, asKeys, fileOf(bags{keyOf(node), secret}, bags{unmarked(keytest.Issue(nil, "stray")), unmarked(issuer), unmarked(node)}))
	require.Equal(t, [][]byte{node.Raw, issuer.Raw}, store.Identities[0].Certificate)
	require.Len(t, store.Warnings, 2)
	require.Contains(t, store.Warnings[0], "a secret key is left out")
	require.Contains(t, store.Warnings[1], `"CN=stray" is left out`)
}

func TestPKCS12ThatTheLibraryCannotReadIsRefusedWithTheWayOut(t *testing.T) {
	for cause, content := range map[string][]byte{
		"expected exactly one key bag":  fileOf(bags{keyOf(node), keyOf(issuer)}, bags{unmarked(node), unmarked(issuer)}),
		"not marked as trusted":         fileOf(bags{unmarked(root)}),
		"unsupported elliptic curve":    asPKCS12.TrustStore(root, keytest.UnknownCurve("odd")),
		"if nothing in it is encrypted": must(asn1.Marshal(unmarshalAs[fileWithNoMAC](asPKCS12.TrustStore(root)))),
		"PKCS#12 in BER":                bytes.Repeat([]byte{0x30, 0x80}, 1<<20),
	} {
		_, err := asTrust.Parse(content)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, convertPKCS12)
	}
}

func FuzzPKCS12(f *testing.F) {
	f.Add(fileOf(bags{keyOf(node)}, bags{unmarked(node), marked(keytest.NegativeSerial(nil, "old"))}))
	f.Add(fileOf(bags{marked(root)}))
	f.Fuzz(func(t *testing.T, content []byte) {
		// With no MAC, changed bytes get as far as the bags.
		for _, wantKeys := range []bool{true, false} {
			if store, err := (Source{path: "file", wantKeys: wantKeys}).Parse(content); err == nil {
				require.Equal(t, wantKeys, len(store.Identities) > 0)
				require.Equal(t, wantKeys, store.Pool() == nil)
			}
		}
	})
}
