package doctor

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFindingsAreThoseOfTheUserDocs(t *testing.T) {
	page, err := os.ReadFile("../../../docs/doctor.md")
	require.NoError(t, err)
	var documented []Kind
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllSubmatch(page, -1) {
		documented = append(documented, Kind(row[1]))
	}
	require.ElementsMatch(t, worstFirst, slices.Compact(slices.Sorted(slices.Values(documented))))

	encoded, err := json.Marshal([]Finding{{Severity: Critical}, {Severity: Warning}})
	require.NoError(t, err)
	const rest = `"kind": "", "group": "", "topic": "", "partition": null, "evidence": "", "advice": ""`
	require.JSONEq(t, `[{"severity": "critical", `+rest+`}, {"severity": "warning", `+rest+`}]`, string(encoded))
}
