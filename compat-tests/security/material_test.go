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
	"github.com/klamm/klamm/internal/keystore/keytest"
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

	for i, flags := range []string{"-legacy", "-nomac", "-macalg sha384", "-noiter -nomaciter -certpbe NONE"} {
		w.openssl(fmt.Sprintf("pkcs12 -export -in node.pem -out %d.p12 -passout pass:%s %s", i, keytest.Password, flags))
		try("openssl pkcs12 "+flags, store{format: "PKCS12", path: w.path(fmt.Sprint(i, ".p12"))}, plainTrust, client)
	}
	for _, scheme := range []string{"PBE-MD5-DES", "PBE-SHA1-3DES", "PBE-SHA1-RC4-128", "PBE-SHA1-RC2-40"} {
		key := w.openssl("pkcs8 -topk8 -provider legacy -provider default -in node.pem -passout pass:key-secret -v1 " + scheme)
		try("openssl pkcs8 "+scheme, store{asPEM, newFile(t, append(key, asPEM.TrustStore(node)...)), "key-secret"}, plainTrust, client)
	}
	try("openssl x509 -trustout", plainKeys, store{format: asPEM, path: newFile(t, w.openssl("x509 -in authority.pem -trustout -addtrust clientAuth"))}, client)

	w.keytool("jceks", "-genkeypair -storetype JCEKS -alias node -keyalg RSA -dname CN=node -keypass key-secret")
	w.keytool("jceks", "-importcert -storetype JCEKS -alias authority -file authority.pem")
	try("JCEKS", store{"JCEKS", w.path("jceks"), "key-secret"}, store{format: "JCEKS", path: w.path("jceks")}, client)

	const asJava8 = " -J-Dkeystore.pkcs12.legacy"
	w.keytool("mixed", "-genkeypair -alias dsa -keyalg DSA -dname CN=node"+asJava8)
	w.keytool("mixed", "-genkeypair -alias ec -keyalg EC -dname CN=node"+asJava8)
	w.keytool("mixed", "-genseckey -alias secret -keyalg AES -keysize 128"+asJava8)
	w.keytool("mixed", "-importcert -alias authority -file authority.pem"+asJava8)
	mixed := store{format: "PKCS12", path: w.path("mixed")}
	try("two keys, a secret and an authority", mixed, mixed, client)

	cacerts := keytest.Must(pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{authority.Certificate}, ""))
	try("no MAC, and a password", plainKeys, store{format: "PKCS12", path: newFile(t, cacerts)}, client)

	w.openssl("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:brainpoolP256r1 -noenc -keyout odd.key -subj /CN=odd -outform DER -out odd.der")
	odd := &keytest.Party{Certificate: &x509.Certificate{Raw: keytest.Must(os.ReadFile(w.path("odd.der")))}}
	for _, format := range keytest.Formats {
		trusted := store{format: format, path: newFile(t, format.TrustStore(old, odd, authority))}
		try("odd authorities in "+string(format), plainKeys, trusted, client)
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
