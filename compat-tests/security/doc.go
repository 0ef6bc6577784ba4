// Package security gives a broker's process oversized input, and key stores made by keytool.
//
// The first test reports the process's peak of resident memory. The others need
// Java 17.
package security
