package container

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// readBitnamiCertificates finds the stores under the names that Bitnami's image gives them.
func (c *Container) readBitnamiCertificates() {
	set := func(key, text, variable string) {
		if text != "" {
			c.Settings.SetDefault(key, text, "$"+variable)
		}
	}
	set("ssl.client.auth", c.Env["KAFKA_TLS_CLIENT_AUTH"], "KAFKA_TLS_CLIENT_AUTH")
	for _, item := range setting.Items(c.given("listeners")) {
		listener, _, _ := strings.Cut(item, "://")
		variable := "KAFKA_TLS_" + strings.ToUpper(listener) + "_CLIENT_AUTH"
		set(listenerPrefix+strings.ToLower(listener)+".ssl.client.auth", c.Env[variable], variable)
	}

	const typeVariable, passwordVariable = "KAFKA_TLS_TYPE", "KAFKA_CERTIFICATE_PASSWORD"
	format := strings.ToUpper(cmp.Or(strings.TrimSpace(c.Env[typeVariable]), "JKS"))
	if format != "JKS" && format != "PEM" {
		c.Settings.Fail("$"+typeVariable, "must be JKS or PEM, not %q", c.Env[typeVariable])
		return
	}
	if c.Env[typeVariable] != "" {
		set("ssl.keystore.type", format, typeVariable)
		set("ssl.truststore.type", format, typeVariable)
	}
	set("ssl.truststore.location", c.Env["KAFKA_TLS_TRUSTSTORE_FILE"], "KAFKA_TLS_TRUSTSTORE_FILE")
	set("ssl.key.password", c.Env[passwordVariable], passwordVariable)
	if format == "JKS" {
		set("ssl.keystore.password", c.Env[passwordVariable], passwordVariable)
		set("ssl.truststore.password", c.Env[passwordVariable], passwordVariable)
	}

	keystore := c.findBitnamiStore("kafka.keystore." + strings.ToLower(format))
	if keystore == "" {
		return // the stores are set with Kafka's keys, or their absence is reported later
	}
	set("ssl.client.auth", "required", typeVariable)
	set("ssl.truststore.location", c.findBitnamiStore("kafka.truststore."+strings.ToLower(format)), typeVariable)
	if format == "JKS" {
		set("ssl.keystore.location", keystore, typeVariable)
		return
	}
	set("ssl.keystore.certificate.chain", c.readSecretFile(typeVariable, keystore), typeVariable)
	set("ssl.keystore.key", c.readSecretFile(typeVariable, strings.TrimSuffix(keystore, "pem")+"key"), typeVariable)
}

func (c *Container) findBitnamiStore(name string) string {
	for _, dir := range []string{"/opt/bitnami/kafka/config", cmp.Or(c.Env["KAFKA_MOUNTED_CONF_DIR"], "/bitnami/kafka/config")} {
		file := path.Join(dir, "certs", name)
		if _, err := os.Stat(c.Root + file); err == nil {
			return file
		}
	}
	return ""
}
