package jsonschema

import (
	"cmp"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

// decimal is sign × digits × 10^exponent, exactly. Unlike a big.Rat, 1e999999999 stays small.
type decimal struct {
	text json.Number
	sign int
	// digits has no zero at either end.
	digits   string
	exponent int
}

func splitExponent(number string) (mantissa, exponent string) {
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		return number[:i], number[i+1:]
	}
	return number, "0"
}

// parseDecimal takes a number that checkLimits has passed.
func parseDecimal(number json.Number) decimal {
	unsigned, negative := strings.CutPrefix(string(number), "-")
	mantissa, written := splitExponent(unsigned)
	exponent, _ := strconv.Atoi(written)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(all, "0")
	if digits == "" {
		return decimal{text: number}
	}
	d := decimal{text: number, sign: 1, digits: digits, exponent: exponent - len(fraction) + len(all) - len(digits)}
	if negative {
		d.sign = -1
	}
	return d
}

func (d decimal) isInteger() bool { return d.exponent >= 0 }

func (d decimal) compare(other decimal) int {
	magnitude := cmp.Or(cmp.Compare(len(d.digits)+d.exponent, len(other.digits)+other.exponent), strings.Compare(d.digits, other.digits))
	return cmp.Or(cmp.Compare(d.sign, other.sign), d.sign*magnitude)
}

// isMultipleOf takes a divisor above zero.
func (d decimal) isMultipleOf(divisor decimal) bool {
	if d.sign == 0 || d.exponent < divisor.exponent {
		return d.sign == 0
	}
	digits, _ := new(big.Int).SetString(d.digits, 10)
	modulus, _ := new(big.Int).SetString(divisor.digits, 10)
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d.exponent-divisor.exponent)), modulus)
	return digits.Mul(digits, scale).Mod(digits, modulus).Sign() == 0
}

func decimalOf(count int) decimal { return parseDecimal(json.Number(strconv.Itoa(count))) }
