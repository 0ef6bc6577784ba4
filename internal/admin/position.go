package admin

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/offsetreset"
)

// PositionForms says what ParsePosition reads, other than a signed number.
const PositionForms = "earliest, latest, an offset, a time such as 2026-01-31T12:00:00Z, or an age such as 15m"

// ParsePosition reads one of PositionForms, or a signed number, which counts from relativeTo.
func ParsePosition(text string, relativeTo offsetreset.Origin) (offsetreset.Position, error) {
	switch strings.ToLower(text) {
	case "earliest", "start", "beginning":
		return offsetreset.Position{Origin: offsetreset.FromStart}, nil
	case "latest", "end":
		return offsetreset.Position{Origin: offsetreset.FromEnd}, nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		if text[0] == '+' || text[0] == '-' {
			return offsetreset.Position{Origin: relativeTo, Distance: number}, nil
		}
		return offsetreset.Position{Origin: offsetreset.FromZero, Distance: number}, nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return offsetreset.Position{Origin: offsetreset.FromTime, Time: time.Now().Add(-age.Abs())}, nil
	}
	if at, ok := ParseTime(text); ok {
		return offsetreset.Position{Origin: offsetreset.FromTime, Time: at}, nil
	}
	return offsetreset.Position{}, fmt.Errorf("%q is not %s", text, PositionForms)
}

// ParseTime reads a date, or a date and time, in UTC unless a zone follows.
func ParseTime(text string) (time.Time, bool) {
	for _, rest := range []string{"", "T15:04", "T15:04:05", "T15:04:05Z07:00", "T15:04:05Z0700", "T15:04:05Z07"} {
		if at, err := time.Parse(time.DateOnly+rest, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
