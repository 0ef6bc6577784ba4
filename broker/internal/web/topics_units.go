package web

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/klamm/klamm/internal/bytesize"
	"github.com/klamm/klamm/internal/setting"
)

const (
	secondMs = 1000
	minuteMs = 60 * secondMs
	hourMs   = 60 * minuteMs
	dayMs    = 24 * hourMs
)

// amountTerm is a number and its unit, at the start of a text such as "1h 30m".
var amountTerm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?)[\s\p{Zs}]*([a-zA-Z]+)[\s\p{Zs}]*`)
})

// plainValue turns a time such as "1d", or a size such as "10 GB", into the number that Kafka's protocol takes.
// Any other value is left for the controller to judge.
func plainValue(name, value string) (string, error) {
	unit, examples := msPerUnit, "a whole number of milliseconds, or a time such as 90s, 1h30m, 1.5d or 2w"
	if strings.HasSuffix(name, ".bytes") {
		unit, examples = bytesPerUnit, "a whole number of bytes, or a size such as 500 kB, 1.5 GB or 64 MiB"
	} else if !strings.HasSuffix(name, ".ms") {
		return value, nil
	}
	rest := strings.TrimSpace(value)
	if _, err := strconv.ParseInt(rest, 10, 64); err == nil {
		return rest, nil
	}
	sum := new(big.Rat)
	for {
		term := amountTerm().FindStringSubmatch(rest)
		if term == nil || unit(term[2]) == 0 {
			return "", errorf(http.StatusBadRequest, "%.200s must be %s, not %.50q", name, examples, value)
		}
		amount, _ := new(big.Rat).SetString(term[1]) // the pattern admits only decimals
		sum.Add(sum, amount.Mul(amount, big.NewRat(unit(term[2]), 1)))
		if rest = rest[len(term[0]):]; rest == "" {
			return sum.FloatString(0), nil
		}
	}
}

// msPerUnit returns 0 for an unknown unit. Months and years have no fixed length.
func msPerUnit(unit string) int64 {
	if unit == "M" {
		return 0 // a month to some, and taking it for a minute would delete their records
	}
	switch strings.ToLower(unit) {
	case "ms", "millisecond", "milliseconds":
		return 1
	case "s", "sec", "secs", "second", "seconds":
		return secondMs
	case "m", "min", "mins", "minute", "minutes":
		return minuteMs
	case "h", "hr", "hrs", "hour", "hours":
		return hourMs
	case "d", "day", "days":
		return dayMs
	case "w", "week", "weeks":
		return 7 * dayMs
	}
	return 0
}

func bytesPerUnit(unit string) int64 {
	if strings.EqualFold(strings.TrimSuffix(unit, "s"), "byte") {
		return 1
	}
	bytes, _ := humanize.ParseBytes("1" + unit) // 0 for an unknown unit
	return int64(bytes)
}

// meaningOf says a number of milliseconds or bytes as a person would, and is empty for any other value.
func meaningOf(name, value string) string {
	amount, err := strconv.ParseInt(value, 10, 64)
	switch {
	case err != nil:
	case amount == math.MaxInt64, amount < 0 && (name == setting.TopicRetentionMs.Name || name == setting.TopicRetentionBytes.Name):
		return "no limit"
	case amount < 0:
	case strings.HasSuffix(name, ".ms"):
		return timeInWords(amount)
	case strings.HasSuffix(name, ".bytes") && amount%1000 == 0:
		return bytesize.Format(amount)
	case strings.HasSuffix(name, ".bytes"):
		return humanize.IBytes(uint64(amount))
	}
	return ""
}

func timeInWords(ms int64) string {
	var words []string
	for _, unit := range []string{"day", "hour", "minute", "second", "millisecond"} {
		if count := ms / msPerUnit(unit); count == 1 {
			words = append(words, "1 "+unit)
		} else if count > 1 {
			words = append(words, fmt.Sprintf("%d %ss", count, unit))
		}
		ms %= msPerUnit(unit)
	}
	return cmp.Or(strings.Join(words, " "), "0 milliseconds")
}
