// Package configprovider does the work of Kafka's three config providers, for the
// broker and for the command line. They replace a placeholder in a setting with a
// value from a properties file, from a directory or from the environment:
//
//	${file:/etc/secrets.properties:password}  ${dir:/run/secrets:password}  ${env:PASSWORD}
//
// [Providers] are immutable. No error holds a value that they supply.
package configprovider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/jvm"
	"github.com/klamm/klamm/internal/setting"
)

const (
	listKey = "config.providers"

	javaPackage    = "org.apache.kafka.common.config.provider."
	fileClass      = javaPackage + "FileConfigProvider"
	directoryClass = javaPackage + "DirectoryConfigProvider"
	variableClass  = javaPackage + "EnvVarConfigProvider"

	// classesProperty lists the classes that a JVM may use. Unset, it may use any.
	classesProperty = "org.apache.kafka.automatic.config.providers"
)

// IsKey reports whether a setting declares providers, and so is not itself filled in.
func IsKey(name string) bool { return name == listKey || strings.HasPrefix(name, listKey+".") }

// Providers are those that some settings declare. The zero value has none.
type Providers struct {
	byName   map[string]provider
	variable func(name string) (string, bool)
	system   jvm.Properties
	// operators is set by ForClients. It has the operator's providers, of which one must allow each read.
	operators map[string]provider
}

// Declare returns the providers that settings list. variable looks up the environment.
func Declare(settings map[string]string, variable func(string) (string, bool), system jvm.Properties) (Providers, error) {
	p := Providers{byName: map[string]provider{}, variable: variable, system: system}
	return p, p.declare(settings)
}

// ForClients returns the providers for settings that a client has written, with any that those
// declare. They read only what an allow-list of p covers, whatever the client declares.
func (p Providers) ForClients(settings map[string]string) (Providers, error) {
	clients := p
	clients.byName, clients.operators = map[string]provider{}, map[string]provider{}
	maps.Copy(clients.byName, p.byName)
	maps.Copy(clients.operators, p.byName)
	return clients, clients.declare(settings)
}

func (p Providers) declare(settings map[string]string) (err error) {
	for name := range strings.SplitSeq(settings[listKey], ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		prefix := listKey + "." + name + "."
		declared := provider{class: strings.TrimSpace(settings[prefix+"class"])}
		if declared.class != "" {
			err = errors.Join(err, p.checkClass(prefix+"class", declared.class), declared.configure(prefix+"param.", settings))
		} else if _, known := p.byName[name]; known {
			continue
		}
		p.byName[name] = declared
	}
	return err
}

func (p Providers) checkClass(key, class string) error {
	allowed, limited, err := p.system.Get(classesProperty)
	switch {
	case class != fileClass && class != directoryClass && class != variableClass:
		return fmt.Errorf("%s names %q, and Klamm runs no Java classes; it has FileConfigProvider, DirectoryConfigProvider and EnvVarConfigProvider of %s built in",
			key, class, strings.TrimSuffix(javaPackage, "."))
	case limited && !slices.Contains(setting.Items(strings.ReplaceAll(allowed, " ", "")), class):
		return fmt.Errorf("%s names %s, which -D%s does not list", key, class, classesProperty)
	}
	return err
}

// Any reports whether a provider is declared.
func (p Providers) Any() bool { return len(p.byName) > 0 }

// placeholder is ${name:key} or ${name:path:key}.
type placeholder struct{ name, path, key string }

// replace leaves alone whatever names no provider, and does not look into what it puts in.
func (p Providers) replace(text string, with func(placeholder) string) string {
	var out strings.Builder
	for piece := range strings.SplitAfterSeq(text, "}") {
		if at := strings.LastIndex(piece, "${"); at >= 0 && strings.HasSuffix(piece, "}") {
			parts := strings.SplitN(piece[at+len("${"):len(piece)-1], ":", 3)
			if _, declared := p.byName[parts[0]]; declared && len(parts) > 1 {
				found := placeholder{name: parts[0], key: parts[len(parts)-1]}
				if len(parts) == 3 {
					found.path = parts[1]
				}
				piece = piece[:at] + with(found)
			}
		}
		out.WriteString(piece)
	}
	return out.String()
}

// Mask returns text with mark in place of each placeholder, and whether it has any. It reads nothing.
func (p Providers) Mask(text, mark string) (masked string, found bool) {
	return p.replace(text, func(placeholder) string { found = true; return mark }), found
}

// Fill returns text with its placeholders filled in, and the values that went into it.
// One that has no value is an error, since it would otherwise be the password or the path.
func (p Providers) Fill(text string) (filled string, supplied []string, err error) {
	room := maxSuppliedBytes
	filled = p.replace(text, func(found placeholder) (value string) {
		if err != nil {
			return ""
		}
		if value, err = p.lookUp(found); err != nil {
			err = fmt.Errorf("has a placeholder for %q of %s, but %w", found.name, listKey, err)
		} else if room -= len(value); room < 0 || len(supplied) == maxPlaceholders {
			err = fmt.Errorf("has more than %d placeholders, or more than %d bytes in them", maxPlaceholders, maxSuppliedBytes)
		}
		supplied = append(supplied, value)
		return value
	})
	if err != nil {
		return "", nil, err
	}
	return filled, supplied, nil
}

// These bound one setting.
const (
	maxPlaceholders  = 10_000
	maxSuppliedBytes = 16 << 20
)

func (p Providers) lookUp(found placeholder) (string, error) {
	own := p.byName[found.name]
	if own.class == "" {
		return "", fmt.Errorf("%s.%s.class is not set", listKey, found.name)
	}
	source, err := own.sourceOf(found)
	if err != nil {
		return "", err
	}
	if !own.allows(source) {
		return "", fmt.Errorf("its allow-list does not cover %q", source)
	}
	if p.operators != nil && !slices.ContainsFunc(slices.Collect(maps.Values(p.operators)), func(other provider) bool {
		return other.class == own.class && other.hasAllowList() && other.allows(source)
	}) {
		return "", fmt.Errorf("an altered setting may read only what an allow-list in the broker's static settings covers, and none covers %q", source)
	}
	if own.class == variableClass {
		value, set := p.variable(source)
		if !set {
			return "", fmt.Errorf("the variable %q is not set", source)
		}
		return value, nil
	}
	return own.read(source, found.key)
}
