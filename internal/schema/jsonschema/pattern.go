package jsonschema

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// pattern runs on Go's engine, whose time is linear. Only what that lacks, such as lookahead, runs on a backtracking one.
type pattern struct {
	text         string
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
	// size is about the number of instructions.
	size int
}

func (c *compiler) pattern(text string) (*pattern, error) {
	if known := c.patterns[text]; known != nil {
		return known, nil
	}
	if len(text) > maxPatternBytes {
		return nil, tooComplex("a pattern may have %d bytes", maxPatternBytes)
	}
	// A Unicode class takes kilobytes, in either engine.
	p := &pattern{text: text, size: len(text) + 1}
	c.patternSize += 32 + 256*(strings.Count(text, `\p`)+strings.Count(text, `\P`))
	tree, unsupported := syntax.Parse(text, syntax.Perl)
	if unsupported == nil {
		p.size = max(p.size, expandedSize(tree))
	}
	if c.patternSize += p.size; c.patternSize > maxPatternSize {
		return nil, tooComplex("the patterns are too large once their repetitions are written out")
	}
	var err error
	if unsupported == nil {
		p.linear, err = regexp.Compile(text)
	} else if p.backtracking, err = regexp2.Compile(text, regexp2.ECMAScript|regexp2.Unicode); err != nil {
		// Confluent's registry takes Java's syntax, which like .NET's allows more escapes than JavaScript's.
		p.backtracking, err = regexp2.Compile(text)
	}
	if err != nil {
		return nil, err
	}
	if p.backtracking != nil {
		p.backtracking.MatchTimeout = patternTime
	}
	c.patterns[text] = p
	return p, nil
}

func expandedSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += expandedSize(sub)
	}
	return size * max(tree.Min, tree.Max, 1)
}

// budget bounds the work of one validation or comparison. Once err is set, results mean nothing.
type budget struct {
	steps       int
	patternTime time.Duration
	err         error
}

func (b *budget) spend(steps int) bool {
	if b.steps -= steps; b.steps < 0 && b.err == nil {
		b.err = tooComplex("applying the schema takes too many steps")
	}
	return b.err == nil
}

// match counts a cheap match in steps, and times any other.
func (b *budget) match(p *pattern, s string) bool {
	if !b.spend(1 + len(s)/16) {
		return false
	}
	if work := p.size * len(s); p.linear != nil && work < 2048 {
		return b.spend(work/32) && p.linear.MatchString(s)
	}
	var matched bool
	var timedOut error
	start := time.Now()
	switch {
	case p.linear == nil:
		matched, timedOut = p.backtracking.MatchString(s)
	case p.size*len(s) < 1<<20:
		matched = p.linear.MatchString(s)
	default:
		matched = p.linear.MatchReader(&expiringReader{strings.NewReader(s), start.Add(patternTime)})
	}
	if b.patternTime += time.Since(start); timedOut != nil || b.patternTime >= patternTime {
		b.err = tooComplex("matching the pattern %.100q takes too long", p.text)
	}
	return matched
}

// expiringReader ends early at its deadline, which is the only way to stop Go's engine.
type expiringReader struct {
	text     *strings.Reader
	deadline time.Time
}

func (r *expiringReader) ReadRune() (rune, int, error) {
	if time.Until(r.deadline) < 0 {
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
