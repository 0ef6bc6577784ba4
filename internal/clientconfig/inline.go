package clientconfig

import "slices"

// KerberosLoginKey is the property that holds what [kerberos.Export] returned.
const KerberosLoginKey = "klamm.sasl.kerberos.login"

// IsInline reports whether a property holds its value itself, and names no file,
// provider or command. Only such properties may be sent to a broker.
func IsInline(key string) bool {
	return slices.Contains([]string{
		"bootstrap.servers", "client.id", "security.protocol",
		"ssl.truststore.certificates", "ssl.keystore.certificate.chain", "ssl.keystore.key", "ssl.key.password",
		"ssl.endpoint.identification.algorithm",
		"sasl.mechanism", "sasl.username", "sasl.password", "sasl.jaas.config", "sasl.oauthbearer.token",
		KerberosLoginKey, "sasl.kerberos.service.name",
		"sasl.kerberos.ticket.renew.window.factor", "sasl.kerberos.ticket.renew.jitter", "sasl.kerberos.min.time.before.relogin",
	}, key)
}
