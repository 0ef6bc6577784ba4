package kerberos

import (
	"cmp"
	"encoding/json"
	"errors"
)

// exported is all that a login with a keytab needs.
type exported struct {
	Principal, ServiceName string
	Keytab                 []byte
	Defaults, Domains      map[string]string
	KDCs                   map[string][]string
}

// Export packs a module's keys and what it needs of krb5.conf, for a login from
// another machine. Of the keytab it takes only the keys of the module's principal.
func Export(module Module, config *Config) (string, error) {
	path := module.keytabPath(config)
	if path == "" || module["principal"] == "" {
		return "", errors.New(`brokers cannot use your ticket cache; give the JAAS options useKeyTab=true keyTab="FILE" principal="NAME@REALM"`)
	}
	user, err := parsePrincipal(module["principal"], config.DefaultRealm())
	if err != nil {
		return "", err
	}
	own, err := readKeytab(path, &user)
	if err != nil {
		return "", err
	}
	keytab, err := own.encode()
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(exported{user.String(), module["serviceName"], keytab, config.defaults, config.domains, config.kdcs})
	return string(text), err
}

// Import is [NewInitiator] for what [Export] returned. The initiator reads no file and runs no command.
func Import(text, serviceName string, renewal Renewal) (*Initiator, error) {
	var login exported
	if json.Unmarshal([]byte(text), &login) != nil { // its error may quote the keys
		return nil, errors.New("the Kerberos login is missing or damaged")
	}
	config := &Config{defaults: login.Defaults, domains: login.Domains, kdcs: login.KDCs}
	user, err := parsePrincipal(login.Principal, "")
	if err != nil {
		return nil, err
	}
	own, err := parseKeytab(login.Keytab, "of the login", &user)
	if err != nil {
		return nil, err
	}
	source := ticketSource{config: config, user: &user, keys: &own}
	tickets := &ticketStore{renewal: renewal, fetch: source.serviceTicket, byHost: map[string]*heldTicket{}}
	return &Initiator{cmp.Or(serviceName, login.ServiceName, "kafka"), tickets}, nil
}
