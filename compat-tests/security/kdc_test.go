package security

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/kerberos"
)

const realm = "KLAMM.TEST"

const installAdvice = "install Debian's krb5-kdc, krb5-admin-server, krb5-user, kcat and libsasl2-modules-gssapi-mit"

// kdc is MIT's key distribution centre on loopback. Each of its principals has a keytab.
type kdc struct {
	t         *testing.T
	dir, conf string
}

// startKDC points the test's environment, and so every process that it starts, at the new realm.
func startKDC(t *testing.T, principals ...string) *kdc {
	k := &kdc{t: t, dir: t.TempDir()}
	address := rig.FreeAddress(t)
	k.conf = write(t, filepath.Join(k.dir, "krb5.conf"), fmt.Appendf(nil, `[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
[realms]
%[1]s = {
	kdc = %[2]s
	kdc_listen = %[2]s
	kdc_tcp_listen = %[2]s
	database_name = %[3]s/database
	key_stash_file = %[3]s/stash
	max_renewable_life = 7d
}
`, realm, address, k.dir))
	t.Setenv("KRB5_CONFIG", k.conf)
	t.Setenv("KRB5_KDC_PROFILE", k.conf)
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(k.dir, "cache"))
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	for _, program := range []string{"kdb5_util", "kadmin.local", "krb5kdc", "kinit", "kcat"} {
		_, err := exec.LookPath(program)
		require.NoError(t, err, installAdvice)
	}

	rig.Run(t, exec.Command("kdb5_util", "create", "-s", "-P", "master"))
	for _, principal := range principals {
		rig.Run(t, exec.Command("kadmin.local", "addprinc", "-randkey", "+requires_preauth", principal))
		k.newKey(principal)
	}
	rig.Start(t, "KDC", exec.Command("krb5kdc", "-n")).Await("its port", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return k
}

// newKey changes a principal's key, and adds it to its keytab.
func (k *kdc) newKey(principal string) {
	rig.Run(k.t, exec.Command("kadmin.local", "ktadd", "-k", k.keytab(principal), principal))
}

func (k *kdc) keytab(principal string) string {
	return filepath.Join(k.dir, strings.ReplaceAll(principal, "/", "_")+".keytab")
}

func (k *kdc) jaas(principal string) string {
	return fmt.Sprintf(`%s required useKeyTab=true storeKey=true keyTab=%q principal="%s@%s";`, kerberos.LoginModule, k.keytab(principal), principal, realm)
}

// clientFile returns the path of a client's properties for a login by keytab.
func (k *kdc) clientFile(principal string) string {
	return newFile(k.t, []byte("security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\nsasl.jaas.config="+k.jaas(principal)))
}

// byName spells loopback addresses as the brokers' principal does.
func byName(addresses string) string { return strings.ReplaceAll(addresses, "127.0.0.1", "localhost") }
