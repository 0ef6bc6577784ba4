package jvm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/klamm/klamm/internal/textfile"
)

// reader is who splits a variable into options.
type reader int

const (
	// byShell variables are put on the command line by Kafka's scripts, which split at every space.
	byShell reader = iota
	// byLauncher variables are read by the java command, which heeds quotes.
	byLauncher
	// byVM variables are read by the VM, which heeds quotes and knows no @FILE.
	byVM
)

// variables are in the order in which the JVM sees their options. The last one wins.
var variables = []struct {
	name   string
	reader reader
}{
	{"JAVA_TOOL_OPTIONS", byVM},
	{"JDK_JAVA_OPTIONS", byLauncher},
	{"KAFKA_HEAP_OPTS", byShell},
	{"KAFKA_JVM_PERFORMANCE_OPTS", byShell},
	{"KAFKA_GC_LOG_OPTS", byShell},
	{"KAFKA_JMX_OPTS", byShell},
	{"KAFKA_LOG4J_OPTS", byShell},
	{"JAVA_DEBUG_OPTS", byShell},
	{"KAFKA_OPTS", byShell},
	{"EXTRA_ARGS", byShell},
	{"_JAVA_OPTIONS", byVM},
}

// ForTool returns the properties of one of Kafka's command-line tools.
func ForTool(getenv func(string) string) (Properties, error) {
	return ForBroker(func(variable string) string {
		if variable == "EXTRA_ARGS" { // only kafka-server-start passes it on
			return ""
		}
		return getenv(variable)
	})
}

// ForBroker returns the properties of a broker that kafka-server-start runs.
// It fails where the JVM would: on an open quote, or a file of options that is missing.
func ForBroker(getenv func(string) string) (Properties, error) {
	properties := Properties{}
	for _, variable := range variables {
		if variable.name == "JAVA_DEBUG_OPTS" && getenv("KAFKA_DEBUG") == "" {
			continue
		}
		options, err := variable.reader.options(getenv(variable.name))
		if err != nil {
			return nil, fmt.Errorf("$%s: %w", variable.name, err)
		}
		for i, option := range options {
			if definition, ok := strings.CutPrefix(option, "-D"); ok {
				name, value, _ := strings.Cut(definition, "=")
				cut := variable.reader == byShell && i+1 < len(options) && !strings.HasPrefix(options[i+1], "-")
				properties[name] = property{value, variable.name, cut}
			}
		}
	}
	return properties, nil
}

// options splits a variable, and puts the content of each file of options in its place.
func (r reader) options(text string) (options []string, err error) {
	var words []string
	if r == byShell {
		words = splitAsShell(text)
	} else if words, err = splitQuoted(text, false); err != nil {
		return nil, err
	}
	for _, word := range words {
		more := []string{word}
		if path, ok := strings.CutPrefix(word, "-XX:VMOptionsFile="); ok {
			more, err = readOptions(path, false)
		} else if path, ok := strings.CutPrefix(word, "@"); ok && r != byVM {
			more, err = readOptions(path, true)
		}
		if err != nil {
			return nil, err
		}
		options = append(options, more...)
	}
	return options, nil
}

func readOptions(path string, argumentFile bool) ([]string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		// The path is not repeated: after a stray space, it may be the end of a password.
		return nil, errors.New("cannot read, as text, the file that @FILE or -XX:VMOptionsFile names")
	}
	return splitQuoted(text, argumentFile)
}

const space = " \t\n\v\f\r"

// splitAsShell keeps quotes within an option, as the JVM would get them. Quotes
// around whole options come from a compose or env file that kept them. No JVM
// starts with those, so they can only be meant to go.
func splitAsShell(text string) []string {
	for _, quote := range []string{`"`, "'"} {
		if strings.Contains(" "+text, " "+quote+"-") {
			text = strings.ReplaceAll(text, quote, "")
		}
	}
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(space, r) })
}

// splitQuoted splits at the spaces outside quotes, and drops the quotes. An
// argument file also has # for comments, and escapes within quotes.
func splitQuoted(text string, argumentFile bool) (words []string, err error) {
	var word []byte
	var quote byte
	for text += "\n"; text != ""; {
		char := text[0]
		text = text[1:]
		switch {
		case quote == 0 && strings.IndexByte(space, char) >= 0, argumentFile && char == '\n':
			if len(word) > 0 {
				words = append(words, string(word))
			}
			word, quote = nil, 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote != 0 && char == quote:
			quote = 0
		case argumentFile && quote == 0 && char == '#':
			_, text, _ = strings.Cut(text, "\n")
			word = nil
		case argumentFile && quote != 0 && char == '\\':
			char, text = text[0], text[1:] // the added line end is still to come
			if char == '\n' {
				text = strings.TrimLeft(text, space)
			} else if escape := strings.IndexByte("fnrt", char); escape >= 0 {
				word = append(word, "\f\n\r\t"[escape])
			} else {
				word = append(word, char)
			}
		default:
			word = append(word, char)
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is never closed")
	}
	return words, nil
}
