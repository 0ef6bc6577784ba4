package mirroradmin

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

const (
	maxPatterns     = 1000
	maxPatternBytes = 16 << 10
	// maxInstructions bounds what all patterns compile to, which repeat counts can make far larger than their text.
	maxInstructions = 250_000
)

// Patterns picks topics by their whole names. With no pattern it picks all.
type Patterns []*regexp.Regexp

// ParsePatterns compiles regular expressions, and refuses one that is more likely a shell's pattern or a list.
func ParsePatterns(texts []string) (Patterns, error) {
	if len(texts) > maxPatterns {
		return nil, fmt.Errorf("there may be %d topic patterns, not %d", maxPatterns, len(texts))
	}
	var patterns Patterns
	instructions := 0
	for _, text := range texts {
		if text == "" || len(text) > maxPatternBytes {
			return nil, fmt.Errorf("a topic pattern has from 1 to %d characters, not %d", maxPatternBytes, len(text))
		}
		parsed, err := syntax.Parse(text, syntax.Perl)
		if err == nil {
			err = checkForSlips(parsed)
		}
		var program *syntax.Prog
		if err == nil {
			program, err = syntax.Compile(parsed.Simplify())
		}
		if err == nil {
			if instructions += len(program.Inst); instructions > maxInstructions {
				return nil, errors.New("the topic patterns are too large together; use fewer, or smaller repeat counts")
			}
		}
		var pattern *regexp.Regexp
		if err == nil {
			pattern, err = regexp.Compile("^(?:" + text + ")$")
		}
		if err != nil {
			return nil, fmt.Errorf("topic pattern %.200q is read as a regular expression, such as 'orders-.*': %w", text, err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

func checkForSlips(part *syntax.Regexp) error {
	switch {
	case part.Op == syntax.OpStar && part.Sub[0].Op == syntax.OpLiteral && len(part.Sub[0].Rune) == 1:
		return fmt.Errorf("there * repeats only %q; write .* for any characters", part.Sub[0].Rune[0])
	case part.Op == syntax.OpLiteral && strings.ContainsAny(string(part.Rune), ", "):
		return fmt.Errorf("no topic's name has a comma or a space, as %q has; give --topic once for each", string(part.Rune))
	}
	for _, sub := range part.Sub {
		if err := checkForSlips(sub); err != nil {
			return err
		}
	}
	return nil
}

// Match reports whether a topic is picked.
func (p Patterns) Match(topic string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) })
}
