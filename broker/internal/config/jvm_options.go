package config

import (
	"strings"

	"github.com/klamm/klamm/internal/jvm"
)

const (
	loginConfigKey = "java.security.auth.login.config"
	krb5ConfKey    = "java.security.krb5.conf"
)

// SystemProperties returns the -D options of the variables that Kafka's JVM would
// get. They fill in the placeholders of a JAAS file, so they may hold passwords.
func (s *Settings) SystemProperties() jvm.Properties { return s.system }

func (l *loader) readJVMOptions(env environment) {
	var err error
	if l.system, err = jvm.ForBroker(func(variable string) string { return env[variable] }); err != nil {
		l.errs = append(l.errs, err)
	}
	if path, variable, err := l.system.LoginConfig(); err != nil {
		l.Fail("$"+variable, "%v", err)
	} else if variable != "" {
		l.Set(loginConfigKey, path, "$"+variable)
	}
	if path, variable, err := l.system.KerberosConfig(); err != nil {
		l.Fail("$"+variable, "%v", err)
	} else if path != "" {
		l.Set(krb5ConfKey, path, "$"+variable)
	} else if path := env["KRB5_CONFIG"]; path != "" {
		l.SetDefault(krb5ConfKey, path, "$KRB5_CONFIG")
	}
}

// applyJVMTrustStore gives the JVM's trust store to each listener that has none.
// Such a listener would otherwise trust every authority that the system does.
func (l *loader) applyJVMTrustStore() {
	hasStore := func(prefix string) bool {
		return trim(l.values[prefix+"ssl.truststore.location"].raw+l.values[prefix+"ssl.truststore.certificates"].raw) != ""
	}
	if hasStore("") || !strings.Contains(strings.ToUpper(l.values["listener.security.protocol.map"].raw+l.values["listeners"].raw), "SSL") {
		return
	}
	path, password, variable, err := l.system.TrustStore()
	switch {
	case err != nil:
		l.errs = append(l.errs, err)
	case path != "":
		for _, listener := range l.listenerNames() {
			if prefix := listenerPrefix + listener + "."; !hasStore(prefix) {
				l.Set(prefix+"ssl.truststore.location", path, "$"+variable)
				l.Set(prefix+"ssl.truststore.password", password, "$"+variable)
			}
		}
	}
}
