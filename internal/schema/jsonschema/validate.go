package jsonschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klamm/klamm/internal/schema"
)

// misfit says why a value does not fit. Most are dropped unread, for another branch of an anyOf.
type misfit struct {
	// path has the names and indexes that lead to the value, the last one first.
	path []any
	text string
	args []any
}

func misfitf(text string, args ...any) *misfit { return &misfit{text: text, args: args} }

func (m *misfit) within(step any) *misfit {
	if m != nil {
		m.path = append(m.path, step)
	}
	return m
}

func (m *misfit) asError() error {
	var path strings.Builder
	for _, step := range slices.Backward(m.path) {
		if index, ok := step.(int); ok {
			fmt.Fprintf(&path, "[%d]", index)
		} else {
			fmt.Fprintf(&path, ".%.100s", step)
		}
	}
	text := fmt.Sprintf(m.text, m.args...)
	if len(m.path) == 0 {
		return errors.New("the value " + text)
	}
	return fmt.Errorf("field %q %s", strings.TrimPrefix(path.String(), "."), text)
}

// evaluated holds the names or indexes in a value that some subschema has applied to.
// It is nil unless unevaluatedProperties or unevaluatedItems will ask.
type evaluated map[any]bool

type validator struct {
	budget
	depth int
	// scope has the resources that were entered to get here, for dynamic references.
	scope []*resource
}

func validate(root *node, value any, size int) error {
	v := &validator{budget: budget{steps: baseSteps + stepsPerByte*size}}
	m := v.apply(root, value, nil)
	if v.err == nil && m != nil {
		return m.asError()
	}
	return v.err
}

// apply adds to outer what n evaluated, if the value fits.
func (v *validator) apply(n *node, value any, outer evaluated) *misfit {
	if n == nil {
		return nil
	}
	if v.depth >= maxRecursion && v.err == nil {
		v.err = tooComplex("subschemas may apply %d deep", maxRecursion)
	}
	if !v.spend(1) || n.is(false) {
		return misfitf("is not allowed")
	}
	var own evaluated
	if outer != nil || n.objects != nil && n.objects.unevaluated != nil || n.arrays != nil && n.arrays.unevaluated != nil {
		own = evaluated{}
	}
	scope := len(v.scope)
	if len(n.resource.dynamicAnchors) > 0 && (scope == 0 || v.scope[scope-1] != n.resource) {
		v.scope = append(v.scope, n.resource)
	}
	v.depth++
	m := v.keywords(n, value, own)
	v.depth, v.scope = v.depth-1, v.scope[:scope]
	if m == nil && outer != nil && v.spend(len(own)) {
		for step := range own {
			outer[step] = true
		}
	}
	return m
}

func (v *validator) keywords(n *node, value any, own evaluated) *misfit {
	if m := v.identityAndType(n, value); m != nil {
		return m
	}
	var m *misfit
	switch value := value.(type) {
	case json.Number:
		m = v.number(n.numbers, value)
	case string:
		m = v.string(n.strings, value)
	case array:
		m = v.array(n.arrays, value, own)
	case object:
		m = v.object(n.objects, value, own)
	}
	if m != nil {
		return m
	}
	if m := v.inPlace(n, value, own); m != nil {
		return m
	}
	return v.unevaluated(n, value, own)
}

func typeOf(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case array:
		return "array"
	case object:
		return "object"
	}
	return "null"
}

func (v *validator) identityAndType(n *node, value any) *misfit {
	if n.types != nil && !slices.Contains(n.types, typeOf(value)) {
		number, isNumber := value.(json.Number)
		if !isNumber || !slices.Contains(n.types, "integer") || !v.spend(len(number)/32) || !parseDecimal(number).isInteger() {
			return misfitf("must be of type %s, not %s", strings.Join(n.types, " or "), typeOf(value))
		}
	}
	if n.enum != nil && !n.enum[v.identity(value)] {
		return misfitf("is none of the values of its enum")
	}
	if n.constant != nil && !n.constant[v.identity(value)] {
		return misfitf("is not the value of its const")
	}
	if n.metaSchemaOf != 0 {
		return v.isSchema(value, n)
	}
	return nil
}

func (v *validator) identity(value any) string {
	text := identity(value)
	v.spend(len(text) / 4)
	return text
}

func (v *validator) isSchema(value any, meta *node) *misfit {
	c := newCompiler()
	_, err := c.compile(value, newResource(meta.resource.base, meta.metaSchemaOf))
	v.spend(8*(c.nodes+c.patternSize) + len(v.identity(value)))
	if errors.Is(err, schema.ErrTooComplex) {
		v.err = err
	}
	if err != nil {
		return misfitf("is not a JSON Schema: %v", err)
	}
	return nil
}

// inPlace applies the subschemas that see the same value.
func (v *validator) inPlace(n *node, value any, own evaluated) *misfit {
	for _, ref := range n.references {
		if m := v.apply(v.target(ref), value, own); m != nil {
			return m
		}
	}
	for _, part := range n.allOf {
		if m := v.apply(part, value, own); m != nil {
			return m
		}
	}
	if n.anyOf != nil {
		if fits, closest := v.branches(n.anyOf, value, own, own == nil); fits == 0 {
			return closest
		}
	}
	if n.oneOf != nil {
		if fits, closest := v.branches(n.oneOf, value, own, false); fits == 0 {
			return closest
		} else if fits > 1 {
			return misfitf("fits %d branches of a oneOf", fits)
		}
	}
	if n.not != nil && v.apply(n.not, value, nil) == nil {
		return misfitf("fits a schema that it must not")
	}
	switch {
	case n.condition == nil:
		return nil
	case v.apply(n.condition, value, own) == nil:
		return v.apply(n.then, value, own)
	}
	return v.apply(n.otherwise, value, own)
}

func (v *validator) target(ref *reference) *node {
	if ref.dynamic && v.spend(len(v.scope)) {
		for _, r := range v.scope {
			if outermost := r.dynamicAnchors[ref.anchor]; outermost != nil {
				return outermost
			}
		}
	}
	return ref.target
}

// branches counts those that fit. If none does, the one that got deepest into the value is likely the one that was meant.
func (v *validator) branches(branches []*node, value any, own evaluated, oneIsEnough bool) (fits int, closest *misfit) {
	for _, branch := range branches {
		switch m := v.apply(branch, value, own); {
		case v.err != nil:
			return 0, misfitf("was not checked")
		case m == nil && oneIsEnough:
			return 1, nil
		case m == nil:
			fits++
		case len(m.path) > 0 && (closest == nil || len(m.path) > len(closest.path)):
			closest = m
		}
	}
	if fits == 0 && closest == nil {
		closest = misfitf("fits none of its %d alternatives", len(branches))
	}
	return fits, closest
}

func (v *validator) number(rules *numberRules, number json.Number) *misfit {
	if rules == nil || !v.spend(len(number)/32) {
		return nil
	}
	switch d := parseDecimal(number); {
	case rules.exclusive.min != nil && d.compare(*rules.exclusive.min) <= 0:
		return misfitf("must be above %s", rules.exclusive.min.text)
	case rules.exclusive.max != nil && d.compare(*rules.exclusive.max) >= 0:
		return misfitf("must be below %s", rules.exclusive.max.text)
	case rules.inclusive.min != nil && d.compare(*rules.inclusive.min) < 0:
		return misfitf("must be at least %s", rules.inclusive.min.text)
	case rules.inclusive.max != nil && d.compare(*rules.inclusive.max) > 0:
		return misfitf("must be at most %s", rules.inclusive.max.text)
	case rules.multipleOf != nil && v.spend(8+len(d.digits)+len(rules.multipleOf.digits)) && !d.isMultipleOf(*rules.multipleOf):
		return misfitf("must be a multiple of %s", rules.multipleOf.text)
	}
	return nil
}

func (v *validator) string(rules *stringRules, s string) *misfit {
	if rules == nil || !v.spend(len(s)/32) {
		return nil
	}
	if m := rules.length.check(utf8.RuneCountInString(s), "characters"); m != nil {
		return m
	}
	if rules.pattern != nil && !v.match(rules.pattern, s) {
		return misfitf("must match the pattern %.100q", rules.pattern.text)
	}
	return nil
}

func (b bounds) check(count int, unit string) *misfit {
	switch {
	case b.min != nil && decimalOf(count).compare(*b.min) < 0:
		return misfitf("must have at least %s %s, not %d", b.min.text, unit, count)
	case b.max != nil && decimalOf(count).compare(*b.max) > 0:
		return misfitf("must have at most %s %s, not %d", b.max.text, unit, count)
	}
	return nil
}
