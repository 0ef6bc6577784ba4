package config

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/klamm/klamm/internal/keyname"
)

// maxFileBytes is far above any real settings file, and stops a wrong path
// (a log segment, a device) from being read into memory.
const maxFileBytes = 4 << 20

func (l *loader) readFile(path string) {
	content, err := readBounded(path)
	if err != nil {
		l.errs = append(l.errs, fmt.Errorf("cannot read settings: %w", err))
		return
	}
	l.readProperties(path, content)
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}
	return content, err
}

func (l *loader) readProperties(path string, content []byte) {
	text := decodeText(content)
	if strings.ContainsRune(text, 0) {
		l.fail(path, "this is not a text file")
		return
	}
	seen := map[string]property{}
	for p := range readProperties(text) {
		origin := fmt.Sprintf("%s:%d", path, p.line)
		if mayBeSecret(p) && p.swallowed == "" {
			l.warn(origin, "this line sets no key, and is ignored; if it belongs to a value above, end the line before it with a backslash")
			continue
		}
		if p.swallowed != "" {
			if mayBeSecret(p) {
				p.name = "this line"
			}
			l.fail(origin, "%s ends in a backslash, which makes the line that sets %s part of its value; remove the backslash, or write \\\\ for a real one", p.name, p.swallowed)
			continue
		}
		if p.err != nil {
			l.fail(origin, "%v", p.err)
			continue
		}
		if k := brokerScope.find(p.name); k != nil {
			p.value = l.withoutComment(k, p, origin)
		}
		if earlier, repeated := seen[p.name]; repeated && earlier.value != p.value {
			l.warn(origin, "%s was already set on line %d; the later value is used", p.name, earlier.line)
		}
		seen[p.name] = p
		l.set(p.name, p.value, origin)
	}
	if trim(text) == "" {
		l.warn(path, "the file is empty, so it sets nothing")
	}
}

// mayBeSecret reports whether an entry may be a piece of a PEM key, a JAAS value
// or a password whose line has come loose. Its "name" must then be neither
// logged nor kept, since DescribeConfigs lists the names of unknown keys.
func mayBeSecret(p property) bool {
	const longestSlip = 2
	if brokerScope.find(p.name) != nil || isRetired(p.name) || keyname.Plausible(p.name) && (p.value != "" || p.err != nil) {
		return false
	}
	_, distance := brokerScope.nearest(flatten(p.name))
	return distance > longestSlip
}

// withoutComment deals with text after a value. The format has no such
// comments, but tutorials are full of them. Where the value's own syntax shows
// where it ends they are dropped; elsewhere nobody can tell what was meant.
func (l *loader) withoutComment(k *key, p property, origin string) string {
	closed := k.hasClosedSyntax()
	at := commentStart(p.value, closed)
	quoted := len(p.value) > 1 && strings.ContainsAny(p.value[:1], `"'`) && p.value[0] == p.value[len(p.value)-1]
	switch {
	case quoted && (closed || !k.is(inert) && k.kind != passwordKind):
		l.fail(origin, "%s is in quotes, which this format would keep as part of the value; remove them", p.name)
		return p.value[1 : len(p.value)-1] // spares a second error
	case closed && at >= 0:
		kept := strings.TrimSpace(p.value[:at])
		l.warn(origin, "%s has a comment after its value, which Kafka would not accept; using %q", p.name, kept)
		return kept
	case closed:
		return strings.TrimSpace(p.value)
	case k.is(inert):
	case k.kind == passwordKind:
		if at >= 0 && p.bareHash {
			l.warn(origin, "%s has a # after a space, which is taken as part of the secret", p.name)
		}
	case at >= 0 && p.bareHash:
		l.fail(origin, "%s is %q, and the part from # on may be a comment or belong to the value; move a comment to its own line, or write \\#", p.name, p.value)
	case p.lostBackslash && strings.Contains(p.value, ":") && isPath(k.name):
		l.fail(origin, "%s has a backslash, which this format reads as an escape; write paths with / or \\\\", p.name)
	}
	return p.value
}

func isPath(name string) bool {
	return strings.HasSuffix(name, ".dir") || strings.HasSuffix(name, ".dirs") || strings.HasSuffix(name, ".location")
}

// hasClosedSyntax reports whether no valid value of the key holds a comment mark.
func (k *key) hasClosedSyntax() bool {
	switch k.name {
	case "listeners", "advertised.listeners", "listener.security.protocol.map", "controller.listener.names",
		"inter.broker.listener.name", "controller.quorum.voters", "controller.quorum.bootstrap.servers",
		"sasl.enabled.mechanisms", "sasl.mechanism.inter.broker.protocol", "sasl.mechanism.controller.protocol",
		"ssl.keystore.type", "ssl.truststore.type", "ssl.enabled.protocols", "authorizer.class.name":
		return true
	}
	return k.valid != "" || k.kind != stringKind && k.kind != listKind && k.kind != passwordKind
}

// commentStart returns where a trailing comment begins, or -1. In free text
// only a # at the start or after a space counts.
func commentStart(value string, closed bool) int {
	afterSpace := true
	for at, r := range value {
		switch {
		case r == '#' && afterSpace:
			return at
		case !closed:
		case r == '#', r == '＃', r == '!' && afterSpace, r == ';' && afterSpace, afterSpace && strings.HasPrefix(value[at:], "//"):
			return at
		}
		afterSpace = unicode.IsSpace(r)
	}
	return -1
}
