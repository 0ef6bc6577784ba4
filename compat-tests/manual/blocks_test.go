package manual

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// block is a fenced code block. Its mark follows the language on the opening fence, where a renderer does not show it.
type block struct {
	line                           int
	language, mark, argument, text string
}

func (b block) isShell() bool {
	return slices.Contains([]string{"sh", "bash", "shell", "console"}, b.language)
}

// readBlocks refuses a block with no language, which could hide a command from the test.
func readBlocks(source []byte) (blocks []block, err error) {
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		fenced, isFenced := node.(*ast.FencedCodeBlock)
		if !entering || !isFenced && node.Kind() != ast.KindCodeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		b := block{line: 1 + bytes.Count(source[:node.Lines().At(0).Start], []byte("\n")), text: string(node.Lines().Value(source))}
		if !isFenced || fenced.Info == nil {
			return ast.WalkStop, fmt.Errorf("line %d: a code block needs a fence with a language", b.line)
		}
		var marks string
		b.language, marks, _ = strings.Cut(string(fenced.Info.Value(source)), " ")
		b.mark, b.argument, _ = strings.Cut(marks, ": ")
		blocks = append(blocks, b)
		return ast.WalkContinue, nil
	})
	return blocks, err
}

// outputPattern matches what a page shows, with any white space between the words and any text for "...".
func outputPattern(shown string) *regexp.Regexp {
	words := strings.Fields(regexp.QuoteMeta(shown))
	return regexp.MustCompile(`(?s)^\s*` + strings.ReplaceAll(strings.Join(words, `\s+`), `\.\.\.`, `.*`) + `\s*$`)
}

func TestBlocksAreReadWithTheirMarks(t *testing.T) {
	blocks, err := readBlocks([]byte("```sh\na\n```\n\n1. Step\n\n   ```sh skip: needs Docker\n   b\n   ```\n"))
	require.NoError(t, err)
	assert.Equal(t, []block{{2, "sh", "", "", "a\n"}, {8, "sh", "skip", "needs Docker", "b\n"}}, blocks)

	for _, hidden := range []string{"    klamm topics\n", "```\nklamm topics\n```\n"} {
		_, err := readBlocks([]byte(hidden))
		assert.ErrorContains(t, err, "needs a fence with a language")
	}
}

func TestShownOutputMustBeTheWholeOutput(t *testing.T) {
	pattern := outputPattern("A  B\n1.5 in ...s\n")
	assert.Regexp(t, pattern, "A B\n1.5   in 0.2s\n")
	for _, other := range []string{"A B\n105 in 1s", "warning\nA B\n1.5 in 1s", "A B\n1.5 in 1s\nerror"} {
		assert.NotRegexp(t, pattern, other)
	}
}
