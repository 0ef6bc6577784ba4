package keystore

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/klamm/klamm/internal/testkit/keytest"
)

const password = keytest.Password

var (
	root   = keytest.Issue(nil, "root")
	issuer = keytest.Issue(root, "issuer", keytest.Authority)
	node   = keytest.Issue(issuer, "node")

	asKeys  = Source{path: "file", password: password, keyPassword: password, wantKeys: true}
	asTrust = Source{path: "file", password: password}
)

const asPEM, asJKS, asPKCS12 keytest.Format = "PEM", "JKS", "PKCS12"

func must[T any](value T, err error) T { return keytest.Must(value, err) }

func parse(t *testing.T, source Source, content []byte) *Store {
	t.Helper()
	store, err := source.Parse(content)
	require.NoError(t, err)
	return store
}

func trustedNames(store *Store) (names []string) {
	for _, certificate := range store.Trusted {
		names = append(names, certificate.Subject.CommonName)
	}
	return names
}

func withKey(label string, der []byte) []byte {
	return append(keytest.PEM(label, der), asPEM.TrustStore(node, issuer)...)
}

func TestEveryFormatGivesTheSameKeyAndTrust(t *testing.T) {
	clean, chain := asPEM.KeyStore(node, issuer), []*x509.Certificate{issuer.Certificate}
	sec1 := must(x509.MarshalECPrivateKey(node.Key))
	legacy := pem.EncodeToMemory(must(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", sec1, []byte(password), x509.PEMCipher3DES))) //nolint:staticcheck // as OpenSSL 1 does
	legacy = append(legacy, asPEM.TrustStore(node, issuer)...)
	scrypt := &pkcs8.Opts{Cipher: pkcs8.TripleDESCBC, KDFOpts: pkcs8.ScryptOpts{SaltSize: 8, CostParameter: 16, BlockSize: 8, ParallelizationParameter: 1}}

	for name, c := range map[string]struct {
		content   []byte
		protected bool
	}{
		"JKS":                       {asJKS.KeyStore(node, issuer), true},
		"PKCS#12 with AES":          {must(pkcs12.Modern2023.Encode(node.Key, node.Certificate, chain, password)), true},
		"PKCS#12 with PBMAC1":       {must(pkcs12.Modern2026.Encode(node.Key, node.Certificate, chain, password)), true},
		"PKCS#12 with triple DES":   {must(pkcs12.LegacyDES.Encode(node.Key, node.Certificate, chain, password)), true},
		"PKCS#12 with RC2":          {must(pkcs12.LegacyRC2.Encode(node.Key, node.Certificate, chain, password)), true},
		"PKCS#12 and a line break":  {append(asPKCS12.KeyStore(node, issuer), '\n'), true},
		"PKCS#12 with no password":  {must(pkcs12.Passwordless.Encode(node.Key, node.Certificate, chain, "")), false},
		"PEM":                       {clean, false},
		"PEM on one line":           {bytes.ReplaceAll(clean, []byte("\n"), []byte(" ")), false},
		"PEM from Windows":          {append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...), false},
		"PEM from PowerShell":       {must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)), false},
		"PEM among other text":      {slices.Concat([]byte("Bag Attributes\n"), clean, []byte("-- \nthe end\n")), false},
		"PEM from openssl ecparam":  {append(keytest.PEM("EC PARAMETERS", []byte{6, 0}), withKey("EC PRIVATE KEY", sec1)...), false},
		"PEM under the wrong label": {withKey("PRIVATE KEY", sec1), false},
		"PEM with PBKDF2":           {withKey("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(node.Key, []byte(password), nil))), true},
		"PEM with scrypt":           {withKey("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(node.Key, []byte(password), scrypt))), true},
		"PEM with DEK-Info":         {legacy, true},
		"PEM with DEK-Info, joined": {bytes.ReplaceAll(legacy, []byte("\n"), []byte(" ")), true},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "store")
			require.NoError(t, os.WriteFile(path, c.content, 0o600))
			settings := func(password string) Settings {
				return FromProperties(map[string]string{
					"ssl.keystore.location": path, "ssl.truststore.location": path,
					"ssl.keystore.password": password, "ssl.key.password": password, "ssl.truststore.password": password,
				})
			}
			store, err := KeyStore(settings(password)).Load()
			require.NoError(t, err)
			require.Empty(t, store.Warnings)
			require.Len(t, store.Identities, 1)
			require.True(t, node.Key.Equal(store.Identities[0].PrivateKey))
			require.Equal(t, [][]byte{node.Raw, issuer.Raw}, store.Identities[0].Certificate)
			require.Equal(t, "node", trustedNames(must(TrustStore(settings(password)).Load()))[0])
			if c.protected {
				_, err = KeyStore(settings("not the password")).Load()
				require.ErrorContains(t, err, path)
				require.ErrorContains(t, err, "password")
				require.NotContains(t, err.Error(), "not the password")
			}
		})
	}
}

func TestAuthorityWithANegativeSerialIsTrusted(t *testing.T) {
	old := keytest.NegativeSerial(nil, "old")
	for _, format := range keytest.Formats {
		store := parse(t, asTrust, format.TrustStore(old, root))
		require.Equal(t, []string{"old", "root"}, trustedNames(store), format)
		require.Empty(t, store.Warnings)
		require.Negative(t, store.Trusted[0].SerialNumber.Sign())
		require.NoError(t, store.Trusted[0].CheckSignatureFrom(store.Trusted[0]))
		_, err := keytest.Issue(old, "client").Verify(x509.VerifyOptions{Roots: store.Pool()})
		require.NoError(t, err)

		own := keytest.NegativeSerial(old, "own")
		require.Equal(t, [][]byte{own.Raw, old.Raw}, parse(t, asKeys, format.KeyStore(own, old)).Identities[0].Certificate)
	}
}

func TestProgramThatRefusesNegativeSerialsIsToldTheSetting(t *testing.T) {
	const setting = "godebug x509negativeserial=1"
	old := keytest.NegativeSerial(nil, "old")
	inPKCS12 := asPKCS12.TrustStore(old, root)
	t.Setenv("GODEBUG", "x509negativeserial=0")
	for _, format := range []keytest.Format{asPEM, asJKS} {
		store := parse(t, asTrust, format.TrustStore(old, root))
		require.Equal(t, []string{"root"}, trustedNames(store), format)
		require.Regexp(t, `"CN=old" is left out: .*`+setting, store.Warnings[0])
	}
	for _, content := range [][]byte{inPKCS12, old.Raw} {
		_, err := asTrust.Parse(content)
		require.ErrorContains(t, err, setting)
	}

	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	defer socket.Close()
	far, near := must(net.Dial("tcp", socket.Addr().String())), must(socket.Accept())
	defer far.Close()
	defer near.Close()
	go func() { _ = tls.Client(far, old.Client()).Handshake() }()
	server := &tls.Config{Certificates: parse(t, asKeys, asPEM.KeyStore(node)).Identities, ClientAuth: tls.RequireAnyClientCert}
	require.ErrorContains(t, Explain(tls.Server(near, server).Handshake()), setting)
}

func TestWhatNoLibraryReadsIsRefusedWithTheWayOut(t *testing.T) {
	_, err := asTrust.Parse(append([]byte(jceksMagic), asJKS.TrustStore(root)[len(jksMagic):]...))
	require.ErrorContains(t, err, "JCEKS is not read; convert it with keytool")

	_, err = Source{path: "file", password: "пароль"}.Parse(asJKS.TrustStore(root))
	require.ErrorContains(t, err, "must be Latin-1 text; change it with keytool")

	withTripleDES := pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}}
	_, err = asKeys.Parse(withKey("ENCRYPTED PRIVATE KEY", must(asn1.Marshal([]any{withTripleDES, make([]byte, 8)}))))
	require.ErrorContains(t, err, "only PBES2 supported; if the password is right, encrypt the key again with openssl")
}

func TestEncryptedKeyOfTheWrongLengthIsRefused(t *testing.T) {
	var parts []asn1.RawValue
	must(asn1.Unmarshal(must(pkcs8.MarshalPrivateKey(node.Key, []byte(password), nil)), &parts))
	_, err := asKeys.Parse(withKey("ENCRYPTED PRIVATE KEY", must(asn1.Marshal([]any{parts[0], make([]byte, 5)}))))
	require.ErrorIs(t, err, errDamagedKey)
}

func TestJKSTrustStoreNeedsNoPassword(t *testing.T) {
	require.Equal(t, []string{"root"}, trustedNames(parse(t, Source{path: "file"}, asJKS.TrustStore(root))))
}

func TestKeyWithNoCertificateIsLeftOut(t *testing.T) {
	former := keytest.PEM("PRIVATE KEY", keytest.Issue(nil, "former").KeyDER())
	store := parse(t, asKeys, slices.Concat(former, asPEM.KeyStore(node)))
	require.Len(t, store.Identities, 1)
	require.Contains(t, store.Warnings[0], "no certificate matches it")
	_, err := asKeys.Parse(slices.Concat(former, asPEM.TrustStore(node)))
	require.ErrorContains(t, err, "no certificate matches it")
}

func TestCertificateOfNoUseIsLeftOutByName(t *testing.T) {
	odd := keytest.UnknownCurve("odd")
	for _, format := range []keytest.Format{asPEM, asJKS} {
		store := parse(t, asTrust, format.TrustStore(odd, root))
		require.Equal(t, []string{"root"}, trustedNames(store), format)
		require.Len(t, store.Warnings, 1)
		require.Regexp(t, `^ssl.truststore.location file: the certificate of "CN=odd" is left out: .*curve`, store.Warnings[0])

		_, err := asTrust.Parse(format.TrustStore(odd))
		require.ErrorContains(t, err, `"CN=odd" is left out`, "an empty store would mean the system's authorities")
	}
}

func TestPEMNamesWhatItLeavesOut(t *testing.T) {
	type uses struct {
		Trusted  []asn1.ObjectIdentifier `asn1:"optional"`
		Rejected []asn1.ObjectIdentifier `asn1:"optional,tag:0"`
	}
	clientAuth := []asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 2}}
	store := parse(t, asTrust, slices.Concat(
		keytest.PEM("TRUSTED CERTIFICATE", slices.Concat(root.Raw, must(asn1.Marshal(uses{Trusted: clientAuth})))),
		keytest.PEM("TRUSTED CERTIFICATE", slices.Concat(issuer.Raw, must(asn1.Marshal(uses{Rejected: clientAuth})))),
		keytest.PEM("X509 CERTIFICATE", node.Raw), keytest.PEM("X509 CRL", []byte{0x30, 0})))
	require.Equal(t, []string{"root", "node"}, trustedNames(store))
	require.Len(t, store.Warnings, 2)
	require.Contains(t, store.Warnings[0], `"CN=issuer" is left out: the file marks it as rejected`)
	require.Contains(t, store.Warnings[1], `"X509 CRL" is left out`)

	p224 := must(x509.MarshalPKCS8PrivateKey(must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader))))
	store = parse(t, asKeys, slices.Concat(keytest.PEM("PRIVATE KEY", p224), asPEM.KeyStore(node, keytest.Issue(nil, "stray"))))
	require.Len(t, store.Identities, 1)
	require.Len(t, store.Warnings, 2)
	require.Contains(t, store.Warnings[0], "the private key is left out: TLS here needs RSA")
	require.Contains(t, store.Warnings[1], `"CN=stray" is left out: it is in no key's chain`)
}

func TestChainFollowsTheIssuersKeyAndNotOnlyItsName(t *testing.T) {
	former := keytest.Issue(root, "issuer", keytest.Authority)
	require.Equal(t, [][]byte{node.Raw, issuer.Raw, root.Raw}, parse(t, asKeys, asPEM.KeyStore(node, root, former, issuer)).Identities[0].Certificate)
}

func TestCertificateInDERIsATrustStore(t *testing.T) {
	require.Equal(t, []string{"root"}, trustedNames(parse(t, asTrust, root.Raw)))
}

func TestFileThatIsCutShortIsRefused(t *testing.T) {
	for _, format := range keytest.Formats {
		whole := format.TrustStore(root, issuer)
		// Nothing in PEM shows that a further block was to come.
		boundary := len(asPEM.TrustStore(root))
		for size := range len(whole) - 1 {
			if _, err := asTrust.Parse(whole[:size]); format != asPEM || size < boundary-1 || size > boundary+1 {
				require.Error(t, err, "%s, %d of %d bytes", format, size, len(whole))
			}
		}
	}
}

func TestFileWithoutEndIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, maxFileBytes+1))
	_, err := Source{path: path}.Load()
	require.ErrorContains(t, err, "larger than 16 MiB")
}

func TestRefusalThatJavaWouldNotMakeIsExplained(t *testing.T) {
	check := func(trusted *keytest.Party, shown ...*keytest.Party) error {
		var state tls.ConnectionState
		for _, p := range shown {
			state.PeerCertificates = append(state.PeerCertificates, p.Certificate)
		}
		return ForServer(&tls.Config{RootCAs: parse(t, asTrust, trusted.Raw).Pool()}, "127.0.0.1", true).VerifyConnection(state)
	}
	lapsed, weak := keytest.Issue(nil, "lapsed", keytest.Expired), keytest.Issue(root, "weak", keytest.Authority, keytest.SHA1)
	require.ErrorContains(t, check(lapsed, keytest.Issue(lapsed, "node")), `the authority "CN=lapsed" expired on`)
	require.ErrorContains(t, check(root, keytest.Issue(root, "node", keytest.SHA1)), `"CN=node" is signed with ECDSA-SHA1`)
	require.ErrorContains(t, check(root, keytest.Issue(weak, "node"), weak), `"CN=weak" is signed with ECDSA-SHA1`)
	require.NotContains(t, check(root, keytest.Issue(root, "node", keytest.Expired)).Error(), "the authority")

	oldRoot := keytest.Issue(nil, "old", keytest.SHA1)
	require.NoError(t, check(oldRoot, keytest.Issue(oldRoot, "node"), oldRoot), "a root's own signature does not count")
	require.NotContains(t, check(root, keytest.Issue(oldRoot, "node"), oldRoot).Error(), "SHA-1")
}

func FuzzPEM(f *testing.F) {
	f.Add([]byte("-----BEGIN PRIVATE KEY----- AAAA -----END PRIVATE KEY----------BEGIN CERTIFICATE"))
	f.Add(asPEM.KeyStore(node, issuer))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, source := range []Source{asKeys, asTrust} {
			if store := new(Store); store.readPEM(string(content), source) == nil {
				require.LessOrEqual(t, len(store.Trusted)+len(store.Identities), bytes.Count(content, []byte(pemBegin)))
			}
		}
	})
}

func FuzzJKS(f *testing.F) {
	certificate := jks.Certificate{Type: "X.509", Content: node.Raw}
	store, file := jks.New(), new(bytes.Buffer)
	entry := jks.PrivateKeyEntry{PrivateKey: node.KeyDER(), CertificateChain: []jks.Certificate{certificate}}
	require.NoError(f, store.SetPrivateKeyEntry("broker", entry, []byte(password)))
	require.NoError(f, store.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: certificate}))
	require.NoError(f, store.Store(file, []byte(password)))
	f.Add(file.Bytes())

	const keyEntry = "\xfe\xed\xfe\xed\x00\x00\x00\x01\x00\x00\x00\x01" + "\x00\x00\x00\x01\x00\x01k12345678"
	const keyWithoutSalt = "\x00\x00\x00\x12\x30\x10\x30\x0c\x06\x0a\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01\x04\x00"
	f.Add([]byte(keyEntry + "\x00\x00\x00\x00\xff\xff\xff\xff")) // a chain of four billion
	f.Add(append(kbin.AppendBytes([]byte(keyEntry+keyWithoutSalt+"\x00\x00\x00\x01"), certificate.Content), make([]byte, 20)...))

	f.Fuzz(func(t *testing.T, content []byte) {
		// With no password for the store its digest goes unchecked, so changed bytes get as far as the keys.
		found, err := Source{path: "file", keyPassword: password, wantKeys: true}.Parse(content)
		if err != nil {
			return
		}
		for _, identity := range found.Identities {
			require.NotNil(t, identity.PrivateKey)
			require.True(t, bytes.Contains(content, identity.Leaf.Raw))
		}
	})
}
