package config

import (
	"cmp"
	"os"
	"path"
	"strings"
)

// readBitnamiCertificates finds the stores under the names that Bitnami's image gives them.
func (l *loader) readBitnamiCertificates(env environment) {
	set := func(key, text, variable string) {
		if text != "" {
			l.setDefault(key, text, "$"+variable)
		}
	}
	set("ssl.client.auth", env["KAFKA_TLS_CLIENT_AUTH"], "KAFKA_TLS_CLIENT_AUTH")
	for _, item := range split(l.values["listeners"].raw) {
		listener, _, _ := strings.Cut(item, "://")
		variable := "KAFKA_TLS_" + strings.ToUpper(listener) + "_CLIENT_AUTH"
		set(listenerPrefix+strings.ToLower(listener)+".ssl.client.auth", env[variable], variable)
	}

	const typeVariable, passwordVariable = "KAFKA_TLS_TYPE", "KAFKA_CERTIFICATE_PASSWORD"
	format := strings.ToUpper(cmp.Or(trim(env[typeVariable]), "JKS"))
	if format != "JKS" && format != "PEM" {
		l.fail("$"+typeVariable, "must be JKS or PEM, not %q", env[typeVariable])
		return
	}
	if env[typeVariable] != "" {
		set("ssl.keystore.type", format, typeVariable)
		set("ssl.truststore.type", format, typeVariable)
	}
	set("ssl.truststore.location", env["KAFKA_TLS_TRUSTSTORE_FILE"], "KAFKA_TLS_TRUSTSTORE_FILE")
	set("ssl.key.password", env[passwordVariable], passwordVariable)
	if format == "JKS" {
		set("ssl.keystore.password", env[passwordVariable], passwordVariable)
		set("ssl.truststore.password", env[passwordVariable], passwordVariable)
	}

	keystore := l.findBitnamiStore(env, "kafka.keystore."+strings.ToLower(format))
	if keystore == "" {
		return // the stores are set with Kafka's keys, or their absence is reported later
	}
	set("ssl.client.auth", "required", typeVariable)
	set("ssl.truststore.location", l.findBitnamiStore(env, "kafka.truststore."+strings.ToLower(format)), typeVariable)
	if format == "JKS" {
		set("ssl.keystore.location", keystore, typeVariable)
		return
	}
	set("ssl.keystore.certificate.chain", l.readSecretFile(typeVariable, keystore), typeVariable)
	set("ssl.keystore.key", l.readSecretFile(typeVariable, strings.TrimSuffix(keystore, "pem")+"key"), typeVariable)
}

func (l *loader) findBitnamiStore(env environment, name string) string {
	for _, dir := range []string{"/opt/bitnami/kafka/config", cmp.Or(env["KAFKA_MOUNTED_CONF_DIR"], "/bitnami/kafka/config")} {
		file := path.Join(dir, "certs", name)
		if _, err := os.Stat(l.root + file); err == nil {
			return file
		}
	}
	return ""
}
