// Package security holds key stores, OAuth keys, Kerberos, delegation tokens and config providers against Kafka, and gives a broker oversized input.
//
// The test of oversized input reports the process's peak of resident memory. The
// others need Java 17 and OpenSSL 3. Those of Kerberos also need kcat, and Debian's
// krb5-kdc, krb5-admin-server, krb5-user and libsasl2-modules-gssapi-mit.
package security
