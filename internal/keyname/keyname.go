// Package keyname tells the key of a setting from other text at the start of a
// line. In a properties file, a line of a secret that has lost its backslash is
// read as a key, and a warning about unknown keys must not repeat it.
package keyname

import "strings"

// Plausible reports whether a name is dotted and in lower case, as Kafka's keys
// are and as base64, tokens and JAAS options are not.
func Plausible(name string) bool {
	return strings.Contains(strings.Trim(name, "."), ".") && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	})
}
