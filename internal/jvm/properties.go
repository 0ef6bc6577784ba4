// Package jvm works out the system properties that Kafka's JVM would have in an
// environment, since set-ups name their JAAS file and fill in its passwords that
// way. Nothing is run, and no error holds a property's value.
package jvm

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Properties are system properties by name. The zero value has only those that every JVM has.
type Properties map[string]property

type property struct {
	value, variable string
	// cut is set if a space ended the option, and what follows is no option.
	cut bool
}

// Get returns a property's value, and whether it has one.
func (p Properties) Get(name string) (value string, set bool, err error) {
	given, set := p[name]
	if given.cut {
		return "", false, fmt.Errorf("-D%s in %s has a space in its value, where Kafka's scripts split it even within quotes; put it in JAVA_TOOL_OPTIONS, in quotes", name, given.variable)
	}
	if set {
		return given.value, true, nil
	}
	value = standardProperty(name)
	return value, value != "", nil
}

// standardProperty returns those that a JVM sets by itself and that mean something without one.
func standardProperty(name string) string {
	switch name {
	case "/", "file.separator":
		return string(filepath.Separator)
	case "path.separator":
		return string(filepath.ListSeparator)
	case "java.io.tmpdir":
		return os.TempDir()
	case "user.dir":
		dir, _ := os.Getwd() // without one, the property is unset
		return dir
	case "user.home", "user.name":
		if account, err := user.Current(); err == nil && name == "user.home" {
			return account.HomeDir
		} else if err == nil {
			return account.Username
		}
	}
	return ""
}

// Expand replaces each ${NAME} with that property, as Java does in a JAAS file.
// ${{...}}, and a ${ that is never closed, stay as they are.
func (p Properties) Expand(text string) (string, error) {
	var expanded strings.Builder
	for rest := text; ; {
		before, after, opened := strings.Cut(rest, "${")
		closing := "}"
		if strings.HasPrefix(after, "{") {
			closing = "}}"
		}
		name, after, closed := strings.Cut(after, closing)
		if !opened || !closed {
			expanded.WriteString(rest)
			break
		}
		value := "${" + name + closing
		if closing == "}" {
			var set bool
			var err error
			if value, set, err = p.Get(name); err != nil {
				return "", err
			} else if !set {
				return "", noValue(text)
			}
		}
		expanded.WriteString(before + value)
		rest = after
	}
	if text != "" && expanded.Len() == 0 {
		return "", noValue(text)
	}
	return expanded.String(), nil
}

// noValue names a placeholder only if it is the whole text. Within other text
// it may be a piece of a password.
func noValue(text string) error {
	if strings.HasPrefix(text, "${") && strings.IndexByte(text, '}') == len(text)-1 {
		return fmt.Errorf("%s has no value; add -D%s=VALUE to KAFKA_OPTS", text, text[2:len(text)-1])
	}
	return errors.New("a placeholder ${NAME} has no value; add -DNAME=VALUE to KAFKA_OPTS")
}

// LoginConfig returns the path of the JAAS file, and the variable that names it, if one does.
func (p Properties) LoginConfig() (path, variable string, err error) {
	const name = "java.security.auth.login.config"
	variable = p[name].variable
	if path, _, err = p.Get(name); err != nil {
		return "", variable, err
	}
	// A second = tells Java to read no other file, and Klamm never does.
	if path, err = p.Expand(strings.Trim(strings.TrimPrefix(path, "="), `"'`)); err != nil {
		return "", variable, fmt.Errorf("-D%s: %w", name, err)
	}
	if location, err := url.Parse(path); err == nil && location.Scheme == "file" {
		path = cmp.Or(location.Path, location.Opaque)
	}
	return path, variable, nil
}

// KerberosConfig returns the path of krb5.conf, and the variable that names it, if one does.
func (p Properties) KerberosConfig() (path, variable string, err error) {
	const name = "java.security.krb5.conf"
	path, _, err = p.Get(name)
	return strings.Trim(path, `"'`), p[name].variable, err
}

// TrustStore returns the store that the JVM trusts in place of its own list of
// authorities, and the variable that names it. Java falls back on that list if the
// file is missing, which trusts more than was asked; here the store then fails to load.
func (p Properties) TrustStore() (path, password, variable string, err error) {
	const name = "javax.net.ssl.trustStore"
	path, _, pathErr := p.Get(name)
	password, _, passwordErr := p.Get(name + "Password")
	return path, password, p[name].variable, cmp.Or(pathErr, passwordErr)
}
