package connect

import (
	"cmp"
	"fmt"
	"os"

	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/jvm"
)

// credentials takes librdkafka's keys, or else the options of Java's sasl.jaas.config.
func (p Properties) credentials() (user, password string, err error) {
	if p["sasl.username"] == "" || p["sasl.password"] == "" {
		modules, err := jaas.ParseModules(p["sasl.jaas.config"])
		if err != nil {
			return "", "", fmt.Errorf("sasl.jaas.config: %w", err)
		}
		user, password = credentialsIn(modules)
	}
	return cmp.Or(p["sasl.username"], user), cmp.Or(p["sasl.password"], password), nil
}

func credentialsIn(modules []jaas.Module) (user, password string) {
	for _, module := range modules {
		user, password = cmp.Or(user, module.Options["username"]), cmp.Or(password, module.Options["password"])
	}
	return user, password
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
