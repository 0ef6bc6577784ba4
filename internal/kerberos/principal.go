// Package kerberos is both sides of SASL's GSSAPI mechanism (RFC 4752), for the
// broker and for the command line. It proves who the two are, and offers no
// security layer, as in Kafka: TLS does the encrypting.
//
// An [Acceptor] and an [Initiator] may be called from any goroutine. Neither runs
// anything between logins. No error holds a key. Only gokrb5.go knows the library.
package kerberos

import (
	"fmt"
	"slices"
	"strings"
)

// Principal is a name such as kafka/broker1.example.com@EXAMPLE.COM.
type Principal struct {
	Components []string
	Realm      string
}

func (p Principal) String() string { return strings.Join(p.Components, "/") + "@" + p.Realm }

func (p Principal) equal(other Principal) bool {
	return p.Realm == other.Realm && slices.Equal(p.Components, other.Components)
}

func parsePrincipal(text, defaultRealm string) (Principal, error) {
	name, realm, hasRealm := strings.Cut(text, "@")
	if !hasRealm {
		realm = defaultRealm
	}
	p := Principal{strings.Split(name, "/"), realm}
	switch {
	case slices.Contains(p.Components, "") || strings.Contains(realm, "@"):
		return p, fmt.Errorf("the JAAS option principal must be NAME@REALM or NAME/HOST@REALM, not %q", text)
	case realm == "":
		return p, fmt.Errorf("the principal %q has no realm, and krb5.conf has no default_realm", text)
	}
	return p, nil
}

func ticketGrantingService(ofRealm, inRealm string) Principal {
	return Principal{[]string{"krbtgt", ofRealm}, inRealm}
}
