package connect

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/jvm"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/setting"
)

// kerberosModule takes librdkafka's keys, or else Java's JAAS. It returns nil if neither names Kerberos.
func (p Properties) kerberosModule() (kerberos.Module, error) {
	if keytab := p["sasl.kerberos.keytab"]; keytab != "" {
		return kerberos.Module{"useKeyTab": "true", "keyTab": keytab, "principal": p["sasl.kerberos.principal"]}, nil
	}
	modules, err := jaas.ParseModules(p["sasl.jaas.config"])
	if err != nil {
		return nil, fmt.Errorf("sasl.jaas.config: %w", err)
	}
	if modules == nil {
		modules, err = modulesOfJVM()
	}
	if at := slices.IndexFunc(modules, func(m jaas.Module) bool { return m.Class == kerberos.LoginModule }); at >= 0 {
		return modules[at].Options, nil
	}
	return nil, err
}

// namesKerberos reports whether the properties mean GSSAPI, Kafka's default, by naming no mechanism.
func (p Properties) namesKerberos() bool {
	module, _ := p.kerberosModule() // any other mechanism meets the same error
	return module != nil || p["sasl.kerberos.service.name"] != ""
}

// kerberosLogin uses the tickets from kinit unless it is given a keytab.
func (p Properties) kerberosLogin() (kerberos.Module, *kerberos.Config, error) {
	module, err := p.kerberosModule()
	if err != nil {
		return nil, nil, err
	}
	if module == nil {
		module = kerberos.Module{"useTicketCache": "true"}
	}
	system, err := jvm.ForTool(os.Getenv)
	if err != nil {
		return nil, nil, err
	}
	path, _, err := system.KerberosConfig()
	if err != nil {
		return nil, nil, err
	}
	config, err := kerberos.ReadConfig(cmp.Or(path, os.Getenv("KRB5_CONFIG")), system)
	return module, config, err
}

func (p Properties) kerberosMechanism() (sasl.Mechanism, error) {
	module, config, err := p.kerberosLogin()
	if err != nil {
		return nil, err
	}
	renewal, err := clientconfig.Renewal(p)
	if err != nil {
		return nil, err
	}
	return kerberos.NewInitiator(module, config, p[setting.SASLKerberosServiceName.Name], renewal)
}
