package connect

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/keyname"
	"github.com/klamm/klamm/internal/properties"
	"github.com/klamm/klamm/internal/textfile"
)

// ReadFile returns the properties in a file, filled in; for an empty path, none. Warnings go to standard error.
func ReadFile(path string) (Properties, error) {
	read, err := readFile(path, os.Stderr)
	if err != nil {
		return nil, err
	}
	return read, read.fillPlaceholders()
}

// ReadFileAsWritten is ReadFile for settings that go to a broker, whose placeholders are the broker's to fill in.
func ReadFileAsWritten(path string) (Properties, error) { return readFile(path, os.Stderr) }

func readFile(path string, warnings io.Writer) (Properties, error) {
	read := Properties{}
	if path == "" {
		return read, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" && path != os.DevNull {
		fmt.Fprintln(warnings, "warning:", terminal.Escape(path), "is empty, so it sets nothing")
	}
	for entry := range properties.Entries(text, syntaxOf) {
		problem := fmt.Sprintf("%s:%d: %s", path, entry.Line, entry.Problem)
		switch entry.Severity {
		case properties.Doubtful:
			fmt.Fprintln(warnings, "warning:", terminal.Escape(problem))
		case properties.Ambiguous, properties.Invalid:
			err = errors.Join(err, errors.New(problem))
		}
		read[entry.Key] = entry.Value
	}
	if err != nil {
		return nil, err
	}
	return read, nil
}

// syntaxOf is the [properties.Schema] of a client.
func syntaxOf(key string) properties.Syntax {
	endsIn := func(parts ...string) bool { return slices.Contains(parts, key[strings.LastIndexByte(key, '.')+1:]) }
	switch {
	case key == "acks":
		return properties.Closed
	case !keyname.Plausible(key):
		return properties.Unknown
	case key == "client.id", key == "group.id", key == "sasl.username":
		return properties.Text
	case slices.Contains(closedKeys, key):
		return properties.Closed
	case !reads(key):
		return properties.Unknown
	case endsIn("location", "keytab"):
		return properties.Path
	case endsIn("password", "config", "token", "key", "chain", "certificates", "info", "url"):
		return properties.Secret
	}
	return properties.Unused
}

// closedKeys are those that a command reads, and that hold a number, a choice or addresses.
var closedKeys = []string{
	"bootstrap.servers", "security.protocol", "sasl.mechanism", "ssl.endpoint.identification.algorithm", "default.api.timeout.ms",
	"auto.offset.reset", "enable.auto.commit", "isolation.level",
	"compression.type", "delivery.timeout.ms", "enable.idempotence", "linger.ms", "max.request.size",
}
