// Package promised lists what programs may rely on, and lets a test fail when
// any of it is gone. A line of a list is a subject, and after a colon the words
// that hold for it, such as a command and its flags.
//
// go generate adds to the lists what is new.
package promised

//go:generate go test -count=1 -run ^TestPromised ../../../cmd/klamm ../../../broker/internal/config ../../../broker/internal/web ../../../broker/internal/endtoend -renew $PWD

import (
	"embed"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed *.txt
var lists embed.FS

var renewIn = flag.String("renew", "", "rewrite the promised lists in this `directory`, unless something is gone")

// Offer maps each subject that exists today to its words.
type Offer map[string][]string

// Hold fails the test if a list has a subject or a word that the offer lacks.
func Hold(t testing.TB, list string, offer Offer) {
	t.Helper()
	text, err := lists.ReadFile(list)
	require.NoError(t, err)
	require.Empty(t, offer.lacks(string(text)), "internal/testkit/promised/%s promises what is gone", list)
	if *renewIn != "" {
		require.NoError(t, os.WriteFile(filepath.Join(*renewIn, list), []byte(offer.text()), 0o644))
	}
}

func (o Offer) lacks(list string) (gone []string) {
	for line := range strings.Lines(list) {
		subject, words, _ := strings.Cut(strings.TrimSpace(line), ": ")
		offered, exists := o[subject]
		if !exists {
			gone = append(gone, subject)
			continue
		}
		for word := range strings.FieldsSeq(words) {
			if !slices.Contains(offered, word) {
				gone = append(gone, subject+": "+word)
			}
		}
	}
	return gone
}

func (o Offer) text() string {
	var list strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(o)) {
		list.WriteString(strings.TrimSuffix(subject+": "+strings.Join(o[subject], " "), ": ") + "\n")
	}
	return list.String()
}
