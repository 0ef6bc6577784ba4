package security

import (
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

const asPEM keytest.Format = "PEM"

func (w workshop) openssl(arguments string) []byte {
	cmd := exec.Command("openssl", strings.Fields(arguments)...)
	cmd.Dir = w.dir
	return []byte(rig.Run(w.t, cmd))
}

func TestKeyMaterialThatJavaTakesServes(t *testing.T) {
	w, authority, old := workshop{t, t.TempDir()}, keytest.Issue(nil, "authority"), keytest.NegativeSerial(nil, "old")
	node, client := keytest.Issue(authority, "node"), keytest.Issue(authority, "client")
	plainKeys := store{format: asPEM, path: write(t, w.path("node.pem"), asPEM.KeyStore(node, authority))}
	plainTrust := store{format: asPEM, path: write(t, w.path("authority.pem"), asPEM.TrustStore(authority))}

	var options rig.Options
	type trial struct {
		name   string
		client *keytest.Party
	}
	trials := make(map[string]trial)
	try := func(name string, keys, trusted store, client *keytest.Party) {
		listener := fmt.Sprint("L", len(trials))
		trials[listener] = trial{name, client}
		addListener(&options, listener, keys, trusted)
	}

	for i, flags := range []string{"-legacy", "-macalg sha512", "-noiter -nomaciter -certpbe NONE"} {
		w.openssl(fmt.Sprintf("pkcs12 -export -in node.pem -out %d.p12 -passout pass:%s %s", i, keytest.Password, flags))
		try("openssl pkcs12 "+flags, store{format: "PKCS12", path: w.path(fmt.Sprint(i, ".p12"))}, plainTrust, client)
	}
	try("openssl x509 -trustout", plainKeys, store{format: asPEM, path: newFile(t, w.openssl("x509 -in authority.pem -trustout -addtrust clientAuth"))}, client)

	const asJKS = " -storetype JKS -keypass " + keytest.Password
	w.keytool("mixed", "-genkeypair -alias dsa -keyalg DSA -dname CN=node"+asJKS)
	w.keytool("mixed", "-genkeypair -alias ec -keyalg EC -dname CN=node"+asJKS)
	w.keytool("mixed", "-importcert -alias authority -file authority.pem")
	mixed := store{format: "JKS", path: w.path("mixed")}
	try("two keys and an authority", mixed, mixed, client)

	const asJava8 = " -J-Dkeystore.pkcs12.legacy"
	w.keytool("secret", "-genkeypair -alias ec -keyalg EC -dname CN=node"+asJava8)
	w.keytool("secret", "-genseckey -alias secret -keyalg AES -keysize 128"+asJava8)
	try("a key and a secret key", store{format: "PKCS12", path: w.path("secret")}, plainTrust, client)

	cacerts := keytest.Must(pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{authority.Certificate}, ""))
	try("no MAC, and a password", plainKeys, store{format: "PKCS12", path: newFile(t, cacerts)}, client)

	w.openssl("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:brainpoolP256r1 -noenc -keyout odd.key -subj /CN=odd -outform DER -out odd.der")
	odd := &keytest.Party{Certificate: &x509.Certificate{Raw: keytest.Must(os.ReadFile(w.path("odd.der")))}}
	for _, format := range keytest.Formats {
		try("a negative serial in "+string(format), plainKeys, store{format: format, path: newFile(t, format.TrustStore(old, authority))}, client)
	}
	for _, format := range []keytest.Format{asPEM, "JKS"} {
		try("a Brainpool curve in "+string(format), plainKeys, store{format: format, path: newFile(t, format.TrustStore(odd, authority))}, client)
	}
	try("a client with a negative serial", plainKeys, store{format: asPEM, path: newFile(t, asPEM.TrustStore(old))}, keytest.NegativeSerial(old, "client"))

	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		node := start(t, options).Nodes[0]
		stranger := keytest.Issue(keytest.Issue(nil, "authority"), "client")
		for listener, trial := range trials {
			assert.NotNil(t, shownTo(node.Listeners[listener], trial.client), trial.name)
			assert.Nil(t, shownTo(node.Listeners[listener], stranger), trial.name)
		}
		if !isKafka {
			require.Regexp(t, `CN=odd.* is left out`, node.Log())
			require.Regexp(t, `entry .?"dsa.?" is left out`, node.Log())
			require.Contains(t, node.Log(), "a secret key is left out")
		}
	})
}

func TestKeyMaterialThatOnlyJavaTakesServesOnceConvertedAsTheErrorSays(t *testing.T) {
	w, authority := workshop{t, t.TempDir()}, keytest.Issue(nil, "authority")
	node := keytest.Issue(authority, "node")
	write(t, w.path("node.pem"), asPEM.KeyStore(node, authority))
	trusted := store{format: asPEM, path: newFile(t, asPEM.TrustStore(authority))}

	var original, converted rig.Options
	try := func(cause string, keys, convertedKeys store) {
		requireStartFails(t, map[string]string{"ssl.keystore.location": keys.path, "ssl.keystore.password": keytest.Password, "ssl.key.password": keytest.Password}, cause)
		listener := fmt.Sprint("L", len(original.Listeners))
		addListener(&original, listener, keys, trusted)
		addListener(&converted, listener, convertedKeys, trusted)
	}
	tryAsJKS := func(cause string, format keytest.Format, name string) {
		w.keytool(name+".jks", "-importkeystore -deststoretype JKS -srckeystore "+name+" -srcstorepass "+keytest.Password)
		try(cause, store{format: format, path: w.path(name)}, store{format: "JKS", path: w.path(name + ".jks")})
	}

	w.keytool("jceks", "-genkeypair -storetype JCEKS -alias node -keyalg EC -dname CN=node -keypass "+keytest.Password)
	tryAsJKS("JCEKS is not read", "JCEKS", "jceks")
	w.keytool("two", "-genkeypair -alias one -keyalg EC -dname CN=node")
	w.keytool("two", "-genkeypair -alias two -keyalg EC -dname CN=node")
	tryAsJKS("expected exactly one key", "PKCS12", "two")
	w.openssl("pkcs12 -export -in node.pem -out sha384 -macalg sha384 -passout pass:" + keytest.Password)
	tryAsJKS("MAC digest algorithm not supported", "PKCS12", "sha384")

	w.openssl("pkcs12 -export -in node.pem -out nomac -nomac -passout pass:" + keytest.Password)
	w.openssl("pkcs12 -nodes -in nomac -out nomac.pem -nomacver -passin pass:" + keytest.Password)
	try("no MAC is read only if nothing in it is encrypted", store{format: "PKCS12", path: w.path("nomac")}, store{format: asPEM, path: w.path("nomac.pem")})

	w.openssl("pkcs8 -topk8 -v1 PBE-SHA1-3DES -in node.pem -out v1.key -passout pass:" + keytest.Password)
	w.openssl("pkcs8 -topk8 -v2 aes-256-cbc -in v1.key -out v2.key -passin pass:" + keytest.Password + " -passout pass:" + keytest.Password)
	withCertificate := func(name string) store {
		return store{asPEM, newFile(t, append(keytest.Must(os.ReadFile(w.path(name))), asPEM.TrustStore(node)...)), keytest.Password}
	}
	try("only PBES2 supported", withCertificate("v1.key"), withCertificate("v2.key"))

	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		options := converted
		if isKafka {
			options = original
		}
		node := start(t, options).Nodes[0]
		for listener := range options.Listeners {
			assert.NotNil(t, shownTo(node.Listeners[listener], keytest.Issue(authority, "client")), listener)
		}
	})
}

func TestSHA1AndLapsedAuthoritiesPassOnlyInKafka(t *testing.T) {
	authority, lapsed := keytest.Issue(nil, "authority"), keytest.Issue(nil, "lapsed", keytest.Expired)
	var options rig.Options
	addListener(&options, "SSL",
		store{format: asPEM, path: newFile(t, asPEM.KeyStore(keytest.Issue(authority, "node")))},
		store{format: asPEM, path: newFile(t, asPEM.TrustStore(authority, lapsed))})
	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		node := start(t, options).Nodes[0]
		for reason, client := range map[string]*keytest.Party{
			"SHA-1 and MD5 are refused":       keytest.Issue(authority, "client", keytest.SHA1),
			"so its certificates are refused": keytest.Issue(lapsed, "client"),
		} {
			require.Equal(t, isKafka, shownTo(node.Listeners["SSL"], client) != nil, reason)
			node.Await(reason, func() bool { return isKafka || strings.Contains(node.Log(), reason) })
		}
	})
}
