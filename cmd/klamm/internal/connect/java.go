package connect

import (
	"cmp"
	"os"
	"strings"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/jvm"
	"github.com/klamm/klamm/internal/kerberos"
)

func (p Properties) credentials() (user, password string, err error) {
	return clientconfig.Credentials(p)
}

// withLoginOfJVM adds what one of Kafka's tools assumes if its properties name no mechanism or no user.
func (p Properties) withLoginOfJVM() (Properties, error) {
	_, usesSASL := clientconfig.Protocol(p)
	name := strings.ToUpper(p["sasl.mechanism"])
	if usesSASL && name == "" && p.namesKerberos() {
		return p.With(Properties{"sasl.mechanism": kerberos.Mechanism}), nil
	}
	modules, err := jaas.ParseModules(p["sasl.jaas.config"]) // if the setting is needed, its error comes later
	if !usesSASL || name == kerberos.Mechanism || name == "OAUTHBEARER" || p["sasl.username"] != "" || modules != nil || err != nil {
		return p, nil
	}
	if modules, err = modulesOfJVM(); err != nil {
		return nil, err
	}
	login := Properties{"sasl.username": "", "sasl.password": ""}
	for _, module := range modules {
		login["sasl.username"] = cmp.Or(login["sasl.username"], module.Options["username"])
		login["sasl.password"] = cmp.Or(login["sasl.password"], module.Options["password"])
	}
	if clientconfig.IsToken(modules) {
		login["sasl.jaas.config"] = "org.apache.kafka.common.security.scram.ScramLoginModule required tokenauth=true;"
	}
	return p.With(login), nil
}

// modulesOfJVM returns those that one of Kafka's tools finds in the JAAS file that its JVM is given.
func modulesOfJVM() ([]jaas.Module, error) {
	system, err := jvm.ForTool(os.Getenv)
	if err != nil {
		return nil, err
	}
	path, _, err := system.LoginConfig()
	if err != nil || path == "" {
		return nil, err
	}
	sections, err := jaas.ReadFile(path, system)
	return sections["KafkaClient"], err
}

// withTrustStoreOfJVM adds the store that one of Kafka's tools trusts if its properties have no key for one.
func (p Properties) withTrustStoreOfJVM() (Properties, error) {
	if _, set := p["ssl.truststore.location"]; set || p["ssl.truststore.certificates"] != "" {
		return p, nil
	}
	system, err := jvm.ForTool(os.Getenv)
	if err != nil {
		return nil, err
	}
	path, password, _, err := system.TrustStore()
	return p.With(Properties{"ssl.truststore.location": path, "ssl.truststore.password": password}), err
}
