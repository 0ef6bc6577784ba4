package kerberos

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// LoginModule is the class of the JAAS module whose options are read.
const LoginModule = "com.sun.security.auth.module.Krb5LoginModule"

// Module is the options of a [LoginModule].
type Module map[string]string

func (m Module) isTrue(option string) bool { return strings.EqualFold(m[option], "true") }

// keytabPath is empty unless the module uses a keytab.
func (m Module) keytabPath(config *Config) string {
	if !m.isTrue("useKeyTab") {
		return ""
	}
	return filePath(cmp.Or(m["keyTab"], config.defaults["default_keytab_name"], "/etc/krb5.keytab"))
}

// cachePath is empty unless the module uses a ticket cache.
func (m Module) cachePath(config *Config) (string, error) {
	if !m.isTrue("useTicketCache") {
		return "", nil
	}
	uid := strconv.Itoa(os.Getuid())
	name := cmp.Or(m["ticketCache"], os.Getenv("KRB5CCNAME"), config.defaults["default_ccache_name"], "/tmp/krb5cc_"+uid)
	switch kind, _, _ := strings.Cut(name, ":"); kind {
	case "KEYRING", "KCM", "DIR", "API", "MEMORY", "MSLSA":
		return "", fmt.Errorf("the ticket cache is of the type %s, and only a file can be read; set KRB5CCNAME=FILE:/tmp/krb5cc_%s and run kinit again", kind, uid)
	}
	return strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{TEMP}", os.TempDir()).Replace(filePath(name)), nil
}

func filePath(name string) string {
	for _, kind := range []string{"FILE:", "WRFILE:", "file://", "file:"} {
		if path, ok := strings.CutPrefix(name, kind); ok {
			return path
		}
	}
	return name
}
