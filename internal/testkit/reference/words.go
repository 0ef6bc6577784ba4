package reference

import "strings"

// wordEnd returns where the word at the start of text ends: at the first of the
// stop bytes that is outside quotes and parentheses.
func wordEnd(text, stop string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case depth <= 1 && c == ')' && strings.IndexByte(stop, c) >= 0:
			return i
		case c == ')':
			depth--
		case depth == 0 && strings.IndexByte(stop, c) >= 0:
			return i
		}
	}
	return len(text)
}

// split cuts text at each separator outside quotes and parentheses, and drops
// the empty pieces.
func split(text, separators string) []string {
	var words []string
	for text != "" {
		end := wordEnd(text, separators)
		if end > 0 {
			words = append(words, text[:end])
		}
		text = text[min(end+1, len(text)):]
	}
	return words
}
