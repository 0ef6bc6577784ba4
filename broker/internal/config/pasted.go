package config

import (
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/properties"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/textfile"
)

// paste reads a variable as the images have Kafka read it: they write KEY=TEXT
// into server.properties, so that file's escapes and continuations apply. The
// first entry is the variable's own, and any others come from its further lines.
func paste(name, text string) []properties.Entry {
	read := func(text string) []properties.Entry {
		return slices.Collect(properties.Entries(name+"="+text, syntaxOf))
	}
	entries := read(text)
	k := brokerScope.find(name)
	if k == nil || len(entries) == 0 {
		return entries
	}
	if len(entries) > 1 && k.isUnfinished(entries[0].Value) {
		// Kafka cannot use such a first line, so the lines can only be meant as one value.
		lines := strings.Split(textfile.UnixLines(trim(text)), "\n")
		for i, line := range lines[:len(lines)-1] {
			if !properties.Continues(line) {
				lines[i] += `\u000a\` // in a path, \n would pass for a Windows backslash
			}
		}
		entries = read(strings.Join(lines, "\n"))
	}
	if properties.Continues(text) && entries[0].Severity != properties.Invalid {
		entries[0].Severity = properties.Invalid
		entries[0].Problem = name + ` ends in a backslash, with which Kafka's images join the next variable to it; remove the backslash, or write \\ for a real one`
	}
	return entries
}

// isUnfinished reports whether a value plainly stops before its end.
func (k *key) isUnfinished(value string) bool {
	switch k.Name {
	case "sasl.jaas.config":
		return !strings.HasSuffix(value, ";")
	case "ssl.keystore.key", "ssl.keystore.certificate.chain", "ssl.truststore.certificates":
		return !strings.Contains(value, "-----END")
	}
	return value == "" || (k.hasClosedSyntax() || k.Kind == setting.List) && strings.HasSuffix(value, ",")
}

// readPasted takes the settings of a variable that the images would paste.
func (l *loader) readPasted(v variable) {
	origin := "$" + v.name
	if brokerScope.find(v.key) == nil && !configprovider.IsKey(v.key) {
		l.readVariable(v.name, v.key, v.text)
	}
	ignored := false
	for i, entry := range v.entries {
		if brokerScope.find(entry.Key) == nil && !configprovider.IsKey(entry.Key) {
			ignored = ignored || i > 0 && brokerScope.find(v.key) != nil
			continue
		}
		switch entry.Severity {
		case properties.Invalid:
			l.Fail(origin, "%s", entry.Problem)
			continue
		case properties.Doubtful, properties.Ambiguous:
			// A variable has no comments, and its quotes have been through a shell or YAML already.
			l.Warn(origin, "%s", entry.Problem)
		}
		l.readVariable(v.name, entry.Key, entry.Value)
	}
	if ignored {
		l.Warn(origin, "the value ends with its line, as in Kafka's images, and the further lines are ignored; to continue a line, end it with a backslash")
	}
}
