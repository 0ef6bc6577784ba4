package security

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

const storePassword = keytest.Password

// workshop is a directory in which keytool has made a root authority and, below it, an issuer.
type workshop struct {
	t   *testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop {
	w := workshop{t, t.TempDir()}
	w.keytool("ca", "-genkeypair -alias root -keyalg RSA -dname CN=root -ext bc:c")
	w.keytool("ca", "-genkeypair -alias issuer -keyalg EC -dname CN=issuer -ext bc:c -signer root")
	w.keytool("ca", "-exportcert -alias root -rfc -file root.pem")
	return w
}

func (w workshop) keytool(store, arguments string) {
	w.t.Helper()
	cmd := exec.Command("keytool", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-noprompt", "-keystore", store, "-storepass", storePassword)
	cmd.Args, cmd.Dir, cmd.Env = append(cmd.Args, strings.Fields(arguments)...), w.dir, append(os.Environ(), "LC_ALL=C.UTF-8")
	rig.Run(w.t, cmd)
}

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

func (w workshop) certificates(name string) (chain [][]byte) {
	content, err := os.ReadFile(w.path(name))
	require.NoError(w.t, err)
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		chain = append(chain, block.Bytes)
	}
	return chain
}

// client trusts the root alone, and has a certificate from the issuer. It never reads a store.
func (w workshop) client() *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(w.t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "ada"}}, key)
	require.NoError(w.t, err)
	require.NoError(w.t, os.WriteFile(w.path("ada.csr"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}), 0o600))
	w.keytool("ca", "-gencert -alias issuer -infile ada.csr -rfc -outfile ada.pem")
	root, err := x509.ParseCertificate(w.certificates("root.pem")[0])
	require.NoError(w.t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{{Certificate: w.certificates("ada.pem"), PrivateKey: key}}}
	config.RootCAs.AddCert(root)
	return config
}

func askOverTLS(address string, config *tls.Config) error {
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = wiretest.New(conn).Request(new(kmsg.ApiVersionsRequest))
	return err
}

// startPair returns two nodes that have found each other over TLS, with the same stores for clients.
func startPair(t *testing.T, settings map[string]string) *rig.Cluster {
	settings = maps.Clone(settings)
	settings["ssl.client.auth"] = "required"
	return rig.StartKlamm(t, rig.Options{Nodes: 2, Listeners: map[string]string{"SSL": "SSL", "CONTROLLER": "SSL"}, Settings: settings})
}

func requireStartFails(t *testing.T, settings map[string]string, reason string) {
	t.Helper()
	node := rig.NewKlamm(t, rig.Options{Listeners: map[string]string{"SSL": "SSL"}, Settings: settings}).Nodes[0]
	node.Launch()
	require.Error(t, node.Wait())
	require.Contains(t, node.Log(), reason)
	require.NotContains(t, node.Log(), "-secret")
}

func TestKeytoolsStoresServeClientsAndNodes(t *testing.T) {
	shared := newWorkshop(t)
	client := shared.client()
	shared.keytool("trust.default", "-importcert -alias root -file root.pem")
	shared.keytool("trust.JKS", "-importcert -alias root -file root.pem -storetype JKS")

	for _, c := range []struct{ format, algorithm, keyPassword string }{
		{"default", "RSA", storePassword}, // PKCS#12, where keytool has one password for both
		{"default", "EC", storePassword},
		{"JKS", "RSA", "key-secret"},
		{"JKS", "EC", "clé-secret"},
	} {
		t.Run(c.format+"/"+c.algorithm, func(t *testing.T) {
			w, store := workshop{t, shared.dir}, c.algorithm+"."+c.format
			entry := " -alias broker -keypass " + c.keyPassword
			if c.format != "default" {
				entry += " -storetype " + c.format
			}
			// These are the steps of every guide, which leave the root in the key store as a trusted entry.
			w.keytool(store, "-genkeypair -dname CN=broker -keyalg "+c.algorithm+entry)
			w.keytool(store, "-certreq -file broker.csr"+entry)
			w.keytool("ca", "-gencert -alias issuer -infile broker.csr -rfc -outfile broker.pem -ext san=ip:127.0.0.1")
			w.keytool(store, "-importcert -alias root -file root.pem")
			w.keytool(store, "-importcert -file broker.pem"+entry)

			settings := map[string]string{
				"ssl.keystore.location": w.path(store), "ssl.keystore.password": storePassword, "ssl.key.password": c.keyPassword,
				"ssl.truststore.location": w.path("trust." + c.format), "ssl.truststore.password": storePassword,
			}
			address := startPair(t, settings).Nodes[0].Listeners["SSL"]
			require.NoError(t, askOverTLS(address, client))
			require.Error(t, askOverTLS(address, &tls.Config{RootCAs: client.RootCAs}), "a client needs a certificate")

			properties := "security.protocol=SSL\n"
			for key, value := range settings {
				properties += fmt.Sprintf("%s=%s\n", key, value)
			}
			require.NoError(t, os.WriteFile(w.path("client.properties"), []byte(properties), 0o600))
			create := exec.Command(rig.Binary(t), "topics", "create", "made", "--bootstrap-server", address, "--command-config", w.path("client.properties"))
			require.Contains(t, rig.Run(t, create), "made")

			settings["ssl.truststore.location"] = w.path(store)
			require.NoError(t, askOverTLS(startPair(t, settings).Nodes[0].Listeners["SSL"], client), "the key store serves as a trust store")

			if c.format == "JKS" {
				delete(settings, "ssl.key.password")
				requireStartFails(t, settings, "ssl.key.password does not open")
			}
			settings["ssl.keystore.password"] = "wrong-secret"
			requireStartFails(t, settings, "the password is wrong")
		})
	}
}

func TestIssuerOfAKeyIsNotTrustedForBeingInItsChain(t *testing.T) {
	w := newWorkshop(t)
	client := w.client()
	w.keytool("ca", "-genkeypair -alias broker -keyalg EC -dname CN=broker -ext san=ip:127.0.0.1 -signer issuer")
	w.keytool("ca", "-delete -alias root")
	w.keytool("ca", "-delete -alias issuer")
	node := rig.StartKlamm(t, rig.Options{Listeners: map[string]string{"SSL": "SSL"}, Settings: map[string]string{
		"ssl.keystore.location": w.path("ca"), "ssl.keystore.password": storePassword, "ssl.client.auth": "required",
		"ssl.truststore.location": w.path("ca"), "ssl.truststore.password": storePassword,
	}}).Nodes[0]
	client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificates[0], nil }
	require.Error(t, askOverTLS(node.Listeners["SSL"], client))
	node.Await("the refusal's log line", func() bool { return strings.Contains(node.Log(), "unknown authority") })
}

func TestSelfSignedStoreTrustsItselfByItsCommonName(t *testing.T) {
	w := workshop{t, t.TempDir()}
	w.keytool("kafka.jks", "-genkeypair -alias one -keyalg RSA -dname CN=127.0.0.1")
	settings := map[string]string{
		"ssl.keystore.location": w.path("kafka.jks"), "ssl.keystore.password": storePassword,
		"ssl.truststore.location": w.path("kafka.jks"), "ssl.truststore.password": storePassword,
	}
	address := startPair(t, settings).Nodes[0].Listeners["SSL"]
	require.ErrorContains(t, askOverTLS(address, &tls.Config{InsecureSkipVerify: true}), "certificate required")

	w.keytool("kafka.jks", "-genkeypair -alias two -keyalg EC -dname CN=127.0.0.1")
	requireStartFails(t, settings, "only if it has one key")
}
