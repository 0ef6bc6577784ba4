package catalog

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
)

func TestEachLevelComparesItsOwnVersionsAndDirections(t *testing.T) {
	history := []string{avro("R", "old"), avro("R", "old?", "new?")}
	accepted := map[string]string{
		avro("R", "old?", "new?", "x?"): "NONE BACKWARD FORWARD FULL BACKWARD_TRANSITIVE FORWARD_TRANSITIVE FULL_TRANSITIVE",
		avro("R", "old?", "x"):          "NONE FORWARD FORWARD_TRANSITIVE",
		avro("R", "old?", "new"):        "NONE BACKWARD FORWARD FULL FORWARD_TRANSITIVE",
		avro("R", "new?"):               "NONE BACKWARD FORWARD FULL BACKWARD_TRANSITIVE",
		avro("R", "old:long"):           "NONE BACKWARD BACKWARD_TRANSITIVE",
	}
	for text, want := range accepted {
		var got []string
		for _, level := range levels {
			r := newRegistry(t)
			r.do(register("s", history[0]), register("s", history[1]), configure("", `{"compatibilityLevel":"`+level+`"}`))
			reasons, err := r.Check(t.Context(), "s", 0, register("s", text).Submission, Everything)
			require.NoError(t, err)
			if len(reasons) == 0 {
				got = append(got, level)
				r.do(register("s", text))
			} else {
				r.refuses(IncompatibleSchema, register("s", text))
			}
		}
		require.Equal(t, want, strings.Join(got, " "), text)
	}
}

func TestDeletedVersionsAndOtherGroupsAreNotCompared(t *testing.T) {
	r := newRegistry(t)
	r.do(register("s", `"int"`), remove("s", 1, false), register("s", `"string"`), configure("s", `{"compatibilityGroup":"major"}`))
	r.refuses(IncompatibleSchema, register("s", `"boolean"`))
	r.do(withProperties(register("s", `"boolean"`), map[string]string{"major": "2"}))
	r.refuses(IncompatibleSchema, register("s", `"bytes"`))
	require.EqualValues(t, 4, r.do(register("s", `"bytes"`).with(func(c *Change) { c.Force = true })).Version)
}

func (c Change) with(edit func(*Change)) Change {
	edit(&c)
	return c
}

func TestSchemaThatReturnsKeepsItsID(t *testing.T) {
	r := newRegistry(t)
	r.do(register("s", avro("R")), register("s", avro("R", "x?")), remove("s", 0, false))
	again := r.do(register("s", avro("R")))
	require.EqualValues(t, []int32{1, 3}, []int32{again.ID, again.Version})
	_, err := r.Version("s", 1, true)
	require.ErrorContains(t, err, "Version 1 not found")
}

func TestMetadataAndRulesAreInheritedAndOverlaid(t *testing.T) {
	r := newRegistry(t)
	r.do(configure("s", `{"defaultMetadata":{"properties":{"a":"default","b":"default"}},"overrideMetadata":{"properties":{"c":"override"}},
		"overrideRuleSet":{"domainRules":[{"name":"r","type":"CEL","expr":"override"}]}}`))
	first := withProperties(register("s", avro("R")), map[string]string{"b": "own", "c": "own"})
	first.Submission.RuleSet = &RuleSet{Domain: []Rule{{Name: "r", Type: "CEL"}, {Name: "mine", Type: "CEL"}}}
	for i, change := range []Change{first, register("s", avro("R", "x?"))} {
		result := r.do(change)
		require.Equal(t, Properties{"a": "default", "b": "own", "c": "override"}, result.Schema.Metadata.Properties)
		require.Equal(t, []Rule{
			{Name: "mine", Kind: "TRANSFORM", Mode: "WRITEREAD", Type: "CEL"}, {Name: "r", Kind: "TRANSFORM", Mode: "WRITEREAD", Type: "CEL", Expr: "override"},
		}, result.Schema.RuleSet.Domain)
		require.EqualValues(t, i+1, r.do(change).Version, "the same request finds the same version")
		found, err := r.LookUp(t.Context(), "s", change.Submission, false, Everything)
		require.NoError(t, err)
		require.Equal(t, result.ID, found.ID)
	}
	onlyMetadata := r.do(withProperties(register("s", ""), map[string]string{"b": "new"}))
	require.Equal(t, avro("R", "x?"), onlyMetadata.Schema.Text)
	found, err := r.WithProperties("s", map[string]string{"b": "own"}, false)
	require.NoError(t, err)
	require.EqualValues(t, 2, found.Number)

	for _, rules := range []RuleSet{
		{Domain: []Rule{{Name: "1st", Type: "CEL"}}}, {Domain: []Rule{{Name: "r"}}}, {Migration: []Rule{{Name: "r", Type: "CEL"}}},
		{Domain: []Rule{{Name: "r", Type: "CEL", Kind: "WISH"}}}, {Domain: []Rule{{Name: "r", Type: "CEL"}}, Encoding: []Rule{{Name: "r", Type: "CEL"}}},
	} {
		r.refuses(InvalidRuleSet, register("s", avro("R")).with(func(c *Change) { c.Submission.RuleSet = &rules }))
	}
}

func TestChosenVersionMustBeTheNextAndIsRecorded(t *testing.T) {
	r := newRegistry(t)
	numbered := func(number int32) Change {
		return register("s", avro("R")).with(func(c *Change) { c.Submission.Version = number })
	}
	r.do(register("s", avro("R")))
	r.refuses(InvalidSchema, numbered(3))
	second := r.do(numbered(2))
	require.Equal(t, Properties{versionProperty: "2"}, second.Schema.Metadata.Properties)
	require.EqualValues(t, 2, second.ID)
	require.EqualValues(t, 2, r.do(numbered(Latest)).Version)
	r.refuses(InvalidSchema, numbered(2))
	require.EqualValues(t, 1, r.do(register("s", avro("R"))).Version, "the exact match comes first")
	require.Equal(t, Properties{versionProperty: "3"}, r.do(register("s", avro("R", "x?"))).Schema.Metadata.Properties)
	require.EqualValues(t, 3, r.do(register("s", avro("R", "x?"))).Version)
}

func TestImportKeepsIDsAndOverwritesNothing(t *testing.T) {
	r := newRegistry(t)
	r.refuses(NotPermitted, importing("s", `"int"`, 7, 3))
	r.do(register("live", `"long"`))
	r.refuses(NotPermitted, setMode("", Import))
	r.do(setMode("s", Import), importing("s", `"int"`, 7, 3), importing("s", `"string"`, 5, 1), importing("s", `"int"`, 7, 3))
	r.refuses(NotPermitted, register("s", `"bytes"`))
	r.refuses(NotPermitted, importing("s", `"bytes"`, 1, 4))
	r.refuses(NotPermitted, importing("s", `"bytes"`, 8, 3))
	require.EqualValues(t, 8, r.do(register("new", `"bytes"`)).ID)

	r.do(importing("s", `"null"`, math.MaxInt32, math.MaxInt32))
	r.refuses(NotPermitted, register("newer", `"double"`))
	r.refuses(InvalidSchema, importing("s", `"double"`, 9, 0))
}

func TestReferencesAreResolvedAndProtected(t *testing.T) {
	r := newRegistry(t)
	outer := register(":.c:outer", avro("Outer", "f:Inner"), Reference{"Inner", "inner", Latest})
	r.do(register("inner", avro("Inner")))
	r.refuses(InvalidSchema, outer)
	r.do(register(":.c:inner", avro("Inner", "x")))
	require.Equal(t, []Reference{{"Inner", "inner", 1}}, r.do(outer).Schema.References)

	inlined := strings.Replace(avro("Outer", "f:Inner"), `"Inner"`, avro("Inner", "x"), 1)
	found, err := r.LookUp(t.Context(), "outer", register("", inlined).Submission, false, Everything)
	require.NoError(t, err)
	require.Equal(t, ":.c:outer", found.Subject)

	r.refuses(ReferenceExists, remove(":.c:inner", 1, false))
	r.do(remove(":.c:outer", 0, false), remove(":.c:inner", 0, false))
	r.refuses(InvalidSchema, register(":.c:late", avro("Late", "f:Inner"), Reference{"Inner", "inner", 1}))
	r.compacted().refuses(ReferenceExists, remove(":.c:inner", 0, true))
	r.do(remove(":.c:outer", 0, true), remove(":.c:inner", 0, true))
}

func TestCyclicDeepAndLargeReferencesAreRefused(t *testing.T) {
	r := newRegistry(t)
	store := func(subject, text string, references ...Reference) {
		r.append((&Version{Subject: subject, Number: 1, ID: r.MaxID("") + 1, stored: &stored{Schema: Schema{Text: text, References: references}}}).record())
	}
	to := func(subject string) Reference { return Reference{subject, subject, 1} }
	store("a", `"b"`, to("b"))
	store("b", `"a"`, to("a"))
	require.Contains(t, r.refuses(InvalidSchema, register("s", `"a"`, to("a"))), "cycle")

	for i := range schema.MaxDepth + 1 {
		store(fmt.Sprint("chain", i), `"int"`, to(fmt.Sprint("chain", i+1)))
	}
	require.Contains(t, r.refuses(InvalidSchema, register("s", `"int"`, to("chain0"))), schema.ErrTooComplex.Error())

	store("large", strings.Repeat(" ", schema.MaxBytes/2))
	require.Contains(t, r.refuses(InvalidSchema, register("s", `"int"`, to("large"), Reference{"again", "large", 1})), schema.ErrTooComplex.Error())
}

func TestStoredSchemasAreParsedLateAndOnce(t *testing.T) {
	source := newRegistry(t)
	for i := range 50 {
		source.do(register("s", avro("R", fmt.Sprint("f", i, "?"))))
	}
	parses := 0
	r := &registry{t: t, State: New(func(language schema.Type, source schema.Source) (schema.Schema, error) {
		parses++
		return serde.Parse(language, source)
	})}
	r.append(source.log...)
	require.Zero(t, parses)
	r.do(register("s", avro("R", "a?")))

	parses = 0
	decision := NewDecision(register("s", avro("R", "b?")), Everything)
	_, err := decision.Decide(t.Context(), r.Copy())
	require.NoError(t, err)
	require.Equal(t, 2, parses, "the new schema and the last one")

	r.do(configure("other", `{"normalize":true}`))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	plan, err := decision.Decide(ended, r.Copy())
	require.NoError(t, err, "deciding again needs no time")
	require.EqualValues(t, 52, plan.Version)
	_, err = NewDecision(register("s", avro("R", "c?")), Everything).Decide(ended, r.Copy())
	require.ErrorIs(t, err, context.Canceled)
}

func TestCacheOfParsedSchemasIsBounded(t *testing.T) {
	p, kept := &parser{limit: cacheBytes}, 0
	all := make([]stored, 100)
	for i := range all {
		p.keep(&all[i], nil, cacheBytes/10)
	}
	for i := range all {
		if all[i].parsed.Load() != nil {
			kept++
		}
	}
	require.Equal(t, 10, kept)
}

// BenchmarkRegister should take about as long at every size.
func BenchmarkRegister(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		r := newRegistry(b)
		r.append(generatedLog(size)...)
		next := 0
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				next++
				r.do(register(fmt.Sprint("new", next), avro(fmt.Sprint("New", next), "x")))
			}
		})
	}
}
