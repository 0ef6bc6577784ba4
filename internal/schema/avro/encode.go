package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/exactjson"
	"github.com/klamm/klamm/internal/schema"
)

// Encode takes what Decode gives, and also Avro's own JSON, in which a union is
// {"TYPE": VALUE}. A date or a timestamp may be text. A field that is left out has its default.
func (s *Schema) Encode(data []byte, _ []int) ([]byte, error) {
	if err := exactjson.Decode(data, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	value, err := readJSON(data)
	if err != nil {
		return nil, err
	}
	if value, err = newFitter(len(data)).fit(s.root, value, 0); err != nil {
		return nil, err
	}
	encoder, err := s.encoder()
	if err != nil {
		return nil, err
	}
	return encoder.Encode(value)
}

// fitter turns JSON into the Go values that the encoder takes, with every union's branch named.
type fitter struct {
	// steps bounds the trying of branches, and defaults that hold further defaults.
	steps int
	// inDefault spares a default the checks that Java does not make of one.
	inDefault bool
}

func newFitter(jsonBytes int) *fitter {
	return &fitter{steps: 1<<16 + stepsPerByte*min(jsonBytes, 1<<18)}
}

func (f *fitter) fit(n *node, value any, depth int) (any, error) {
	if f.steps--; f.steps < 0 || depth > schema.MaxDepth {
		return nil, fmt.Errorf("the value is %w", schema.ErrTooComplex)
	}
	if n.kind == union {
		return f.union(n, value, depth)
	}
	switch value := value.(type) {
	case nil:
		if n.kind == null {
			return nil, nil
		}
	case bool:
		if n.kind == boolean {
			return value, nil
		}
	case json.Number:
		if fitted, ok := fitNumber(n, value); ok {
			return fitted, nil
		}
	case string:
		if fitted, ok := fitString(n, value); ok || f.inDefault && (n.kind == enum || n.kind == fixed || n.kind == binary) {
			return fitted, nil
		}
	case []any:
		if n.kind == array {
			return f.array(n, value, depth)
		}
	case object:
		if n.kind == record {
			return f.record(n, value, depth)
		}
		if n.kind == mapping {
			return f.mapping(n, value, depth)
		}
	}
	return nil, misfit(n, value)
}

func misfit(n *node, value any) error {
	var got string
	switch value.(type) {
	case []any:
		got = "an array"
	case object:
		got = "an object"
	default:
		got = fmt.Sprintf("%.100s", appendJSON(nil, value))
	}
	wanted := n.tag()
	if logical := n.props.text("logicalType"); logical != nil {
		wanted += " (" + *logical + ")"
	}
	if n.kind == union {
		tags := make([]string, len(n.branches))
		for i, branch := range n.branches {
			tags[i] = branch.tag()
		}
		wanted = strings.Join(tags, " or ")
	}
	return fmt.Errorf("%s does not fit the type %.300s", got, wanted)
}

// maxNumberBytes keeps arithmetic on a number quick.
const maxNumberBytes = maxDecimalDigits + 10

func fitNumber(n *node, number json.Number) (any, bool) {
	rough, err := number.Float64()
	if err != nil || len(number) > maxNumberBytes {
		return nil, false
	}
	switch n.kind {
	case float:
		return float32(rough), !math.IsInf(float64(float32(rough)), 0)
	case double:
		return rough, true
	}
	if _, exponent, _ := strings.Cut(strings.ToLower(string(number)), "e"); len(exponent) > len("-999") {
		return nil, false
	}
	exact, _ := new(big.Rat).SetString(string(number))
	whole := exact.Num().Int64()
	switch isLong := exact.IsInt() && exact.Num().IsInt64(); n.kind {
	case int32s:
		return int32(whole), isLong && int64(int32(whole)) == whole
	case int64s:
		return whole, isLong
	}
	scale, isDecimal := n.decimalScale()
	digits, _ := exact.FloatPrec()
	return exact, isDecimal && digits <= scale
}

func fitString(n *node, value string) (any, bool) {
	switch n.kind {
	case text:
		return value, true
	case enum:
		return value, slices.Contains(n.symbols, value)
	case binary, fixed:
		b := make([]byte, 0, len(value))
		for _, r := range value {
			if r > math.MaxUint8 {
				return nil, false
			}
			b = append(b, byte(r))
		}
		_, isDecimal := n.decimalScale()
		// "1.25" would be taken for the bytes of quite another number.
		_, err := strconv.ParseFloat(value, 64)
		return b, (n.kind == binary || len(b) == n.size) && (!isDecimal || err != nil)
	case float, double:
		number, ok := map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}[value]
		return number, ok
	}
	layout := time.RFC3339Nano
	if n.kind == int32s {
		layout = time.DateOnly
	}
	moment, err := time.Parse(layout, value)
	return moment, err == nil && n.calendarType() != ""
}

// union takes the branch that the value names, or else the first that it fits,
// unless that is a float and would round what a later one holds exactly.
func (f *fitter) union(n *node, value any, depth int) (any, error) {
	try := func(branch *node, value any) (any, error) {
		fitted, err := f.fit(branch, value, depth+1)
		if err != nil || branch.kind == null {
			return nil, err
		}
		return map[string]any{branch.tag(): fitted}, nil
	}
	var closest error
	if tagged, ok := value.(object); ok && len(tagged) == 1 {
		for _, branch := range n.branches {
			if tagged[0].name == branch.tag() || branch.kind.named() && tagged[0].name == branch.simple {
				var fitted any
				if fitted, closest = try(branch, tagged[0].value); closest == nil {
					return fitted, nil
				}
			}
		}
	}
	for _, kinds := range [][]kind{{null, boolean, int32s, int64s, binary, text, record, enum, fixed, array, mapping}, {double}, {float}} {
		for _, branch := range n.branches {
			if !slices.Contains(kinds, branch.kind) {
				continue
			}
			fitted, err := try(branch, value)
			if err == nil || errors.Is(err, schema.ErrTooComplex) {
				return fitted, err
			}
			if _, inside := errors.AsType[*fieldError](err); inside && closest == nil {
				closest = err
			}
		}
	}
	if closest == nil {
		closest = misfit(n, value)
	}
	return nil, closest
}

func (f *fitter) record(n *node, members object, depth int) (_ any, err error) {
	given := make(map[string]any, len(members))
	for _, m := range members {
		given[m.name] = m.value
	}
	fitted := make(map[string]any, len(n.fields))
	var missing *field
	for _, one := range n.fields {
		if value, ok := given[one.name]; ok {
			fitted[one.name], err = f.fit(one.typ, value, depth+1)
		} else if one.hasDefault {
			fitted[one.name], err = f.fitDefault(one, depth+1)
		} else if missing == nil {
			missing = one
		}
		if err != nil {
			return nil, inField(one.name, err)
		}
	}
	// A misspelt name explains a missing field, so it is reported first.
	for _, m := range members {
		if _, known := fitted[m.name]; !known && !f.inDefault {
			return nil, inField(strconv.Quote(m.name), fmt.Errorf("%s has no such field", n.fullName()))
		}
	}
	if missing != nil {
		return nil, inField(missing.name, errors.New("it is missing, and has no default"))
	}
	return fitted, nil
}

func (f *fitter) fitDefault(one *field, depth int) (any, error) {
	defer func(before bool) { f.inDefault = before }(f.inDefault)
	f.inDefault = true
	return f.fit(one.typ, one.defaultValue, depth)
}

func (f *fitter) array(n *node, items []any, depth int) (_ any, err error) {
	fitted := make([]any, len(items))
	for i, item := range items {
		if fitted[i], err = f.fit(n.element, item, depth+1); err != nil {
			return nil, inField(strconv.Itoa(i), err)
		}
	}
	return fitted, nil
}

func (f *fitter) mapping(n *node, members object, depth int) (_ any, err error) {
	fitted := make(map[string]any, len(members))
	for _, m := range members {
		if fitted[m.name], err = f.fit(n.element, m.value, depth+1); err != nil {
			return nil, inField(strconv.Quote(m.name), err)
		}
	}
	return fitted, nil
}
