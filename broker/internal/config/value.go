package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// value is a checked setting.
type value struct {
	// raw is the text as it was given, and text its canonical form.
	raw, text string
	// origin says where a static value came from, such as server.properties:12.
	origin string
	// masked is set if a config provider has supplied a part of the value, which is then
	// never shown. It is the text as it was written, with * for each placeholder.
	masked string
}

func (v value) isSupplied() bool { return v.masked != "" }

// trim removes what Java's String.trim does.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// split returns the items of a list.
func split(text string) []string {
	if trim(text) == "" {
		return nil
	}
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = trim(items[i])
	}
	return items
}

// parse checks text and returns it as Kafka would print it. The error
// completes a sentence that starts with the key's name, and holds no secret.
func (k *key) parse(text string) (string, error) {
	text, err := k.canonical(trim(text))
	if err != nil {
		return "", err
	}
	if check := specialChecks[k.Name]; check != nil {
		return text, check(text)
	}
	if k.is(setting.Refused) && text != k.Default {
		return "", fmt.Errorf("asks for something that Klamm does not do (%s); remove it",
			strings.ToLower(k.Doc[:1])+strings.TrimSuffix(k.Doc[1:], "."))
	}
	return text, nil
}

func (k *key) canonical(text string) (string, error) {
	switch k.Kind {
	case setting.Boolean:
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower, nil
		}
		return "", fmt.Errorf("must be true or false, not %q", text)
	case setting.Short:
		return k.integer(text, math.MinInt16, math.MaxInt16)
	case setting.Int:
		return k.integer(text, math.MinInt32, math.MaxInt32)
	case setting.Long:
		return k.integer(text, math.MinInt64, math.MaxInt64)
	case setting.Double:
		return k.double(text)
	case setting.List:
		return k.list(text)
	default:
		return text, k.choice(text)
	}
}

func (k *key) integer(text string, least, most int64) (string, error) {
	low, high, _ := strings.Cut(k.Valid, "..")
	if low != "" {
		least, _ = strconv.ParseInt(low, 10, 64)
	}
	if high != "" {
		most, _ = strconv.ParseInt(high, 10, 64)
	}
	number, err := strconv.ParseInt(text, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return "", fmt.Errorf("must be a whole number, not %q", text)
	case number < least, err != nil && number < 0:
		return "", fmt.Errorf("must be at least %d, not %s", least, text)
	case number > most, err != nil:
		return "", fmt.Errorf("must be at most %d, not %s", most, text)
	}
	return strconv.FormatInt(number, 10), nil
}

func (k *key) double(text string) (string, error) {
	number, err := strconv.ParseFloat(strings.TrimRight(text, "fFdD"), 64) // Java allows the suffix
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return "", fmt.Errorf("must be a number, not %q", text)
	}
	if low, high, ok := strings.Cut(k.Valid, ".."); ok {
		least, _ := strconv.ParseFloat(low, 64)
		most, _ := strconv.ParseFloat(high, 64)
		if number < least || number > most {
			return "", fmt.Errorf("must be from %s to %s, not %s", low, high, text)
		}
	}
	return formatDouble(number), nil
}

// formatDouble prints a number as Java does, since clients compare the text.
func formatDouble(number float64) string {
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	if size := math.Abs(number); size == 0 || size >= 1e-3 && size < 1e7 {
		return withPoint(strconv.FormatFloat(number, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(number, 'E', -1, 64), "E")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "E" + strconv.Itoa(power)
}

func (k *key) list(text string) (string, error) {
	var items []string
	seen := map[string]bool{}
	for _, item := range split(text) {
		if err := k.choice(item); err != nil {
			return "", err
		}
		if !seen[item] {
			seen[item] = true
			items = append(items, item)
		}
	}
	return strings.Join(items, ","), nil
}

func (k *key) choice(text string) error {
	if k.Valid == "" {
		return nil
	}
	for choice := range strings.SplitSeq(k.Valid, "|") {
		if choice == text || k.is(setting.AnyCase) && strings.EqualFold(choice, text) {
			return nil
		}
	}
	return fmt.Errorf("must be one of %s, not %q", strings.ReplaceAll(k.Valid, "|", ", "), text)
}
