package promised

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJSONLinesNameWhatTheEncoderWrites(t *testing.T) {
	type common struct {
		ID int32 `json:"id"`
	}
	type sample struct {
		common
		Rate     *float64        `json:"rate"`
		Parts    []*common       `json:"parts,omitempty"`
		Flags    map[string]bool `json:"flags"`
		Data     []byte          `json:"data"`
		Raw      json.RawMessage `json:"raw"`
		Hidden   string          `json:"-"`
		Untagged string
	}
	require.Equal(t, []string{
		"x . array",
		"x .[] object",
		"x .[].id integer",
		"x .[].rate number or null",
		"x .[].parts array, if any",
		"x .[].parts[] object or null",
		"x .[].parts[].id integer",
		"x .[].flags map",
		"x .[].flags[] boolean",
		"x .[].data string",
		"x .[].raw value",
		"x .[].Untagged string",
	}, JSONLines("x", []sample{}))
}
