package catalog

import (
	"crypto/md5"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema/serde"
)

func raw(key, value string) Record { return Record{[]byte(key), []byte(value)} }

func TestRecordsAreInConfluentsFormat(t *testing.T) {
	r := newRegistry(t)
	r.do(register(":.c:a&b", `"int"`), configure("", `{"compatibilityLevel":"full"}`), setMode("s", ReadOnly),
		remove(":.c:a&b", 0, false), remove(":.c:a&b", 1, true))
	var lines []string
	for _, record := range r.log {
		lines = append(lines, string(record.Key)+" "+string(record.Value))
	}
	require.Equal(t, []string{
		`{"keytype":"CONTEXT","tenant":"default","context":".c","magic":0} {"tenant":"default","context":".c"}`,
		`{"keytype":"SCHEMA","subject":":.c:a&b","version":1,"magic":1} {"subject":":.c:a&b","version":1,"id":1,"schema":"\"int\"","deleted":false}`,
		`{"keytype":"CONFIG","magic":0} {"compatibilityLevel":"FULL"}`,
		`{"keytype":"MODE","subject":"s","magic":0} {"subject":"s","mode":"READONLY"}`,
		`{"keytype":"DELETE_SUBJECT","subject":":.c:a&b","magic":0} {"subject":":.c:a&b","version":1}`,
		`{"keytype":"NOOP","magic":0,"klammMaxIdOf":".c"} {"maxId":1}`,
		`{"keytype":"SCHEMA","subject":":.c:a&b","version":1,"magic":1} `,
	}, lines)
}

func TestGUIDDigestsEveryPartInConfluentsOrder(t *testing.T) {
	s := Schema{
		Text: "text", References: []Reference{{"name", "subject", 2}},
		Metadata: &Metadata{Tags: map[string][]string{"path": {"u", "t"}}, Properties: map[string]string{"l": "w", "k": "v"}, Sensitive: []string{"k"}},
		RuleSet:  &RuleSet{Domain: []Rule{{Name: "rule", Type: "CEL", Expr: "expr", Disabled: true}}},
	}
	guid := s.tidy().guid()
	require.Equal(t, GUID(md5.Sum([]byte("textnamesubject\x00\x00\x00\x02\x01pathtukvlwk\x01ruleTRANSFORMWRITEREADCELexpr\x01"))), guid)
	parsed, ok := ParseGUID(guid.String())
	require.True(t, ok)
	require.Equal(t, guid, parsed)
}

func TestAnotherRegistrysRecordsAreFoundAndCanBeDeletedForGood(t *testing.T) {
	r := newRegistry(t)
	r.append(
		raw(`{"subject":"s","version":1,"magic":1,"keytype":"SCHEMA"}`, `{"subject":"s","version":1,"id":9,"schema":"{ \"type\": \"int\" }","offset":3}`),
		raw(`{"keytype":"CONFIG","subject":null,"magic":0}`, `{"compatibilityLevel":"NONE"}`),
		raw(`{"keytype":"ASSOC","magic":0}`, `[]`))
	require.EqualValues(t, 9, r.do(register("s", `"int"`)).ID)
	require.Equal(t, "NONE", r.ConfigInEffect("s").Level)
	require.ErrorContains(t, r.Apply(raw(`{"keytype":"SCHEMA","subject":"t","version":1}`, `{"id":9,"schema":"\"long\""}`), 0), "already belongs")
	require.Error(t, r.Apply(raw(`{"keytype":"SCHEMA","subject":"t","version":1}`, `{`), 0))

	r.do(remove("s", 1, false), remove("s", 1, true), Change{Action: DeleteConfig})
	require.Len(t, r.compacted().log, 2, "the unknown record and the highest id")
	require.EqualValues(t, 10, r.compacted().do(register("s", `"long"`)).ID)
}

func describe(s *State) (lines []string) {
	for v := range s.WithPrefix(AllContexts) {
		lines = append(lines, fmt.Sprint(v.Subject, v.Number, v.ID, v.Deleted, v.Text, v.GUID, s.ConfigInEffect(v.Subject).Level, s.ModeInEffect(v.Subject)))
	}
	return append(lines, fmt.Sprint(s.Contexts(), s.MaxID(""), s.MaxID(":.c:")))
}

func TestCompactionChangesNothingAndNoIDIsGivenTwice(t *testing.T) {
	for seed := range uint64(40) {
		random, r, given := rand.New(rand.NewPCG(seed, 0)), newRegistry(t), map[string]string{}
		for range 150 {
			subject, text := []string{"a", "b", ":.c:a"}[random.IntN(3)], avro("R", fmt.Sprint("f", random.IntN(6), "?"))
			changes := []Change{
				register(subject, text), register(subject, text), importing(subject, text, r.MaxID(ContextOf(subject))+2, 1+random.Int32N(4)),
				remove(subject, random.Int32N(4), false), remove(subject, random.Int32N(4), true),
				setMode(subject, []string{Import, ReadWrite, ""}[random.IntN(3)]).with(func(c *Change) { c.Force = random.IntN(2) == 0 }),
				configure(subject, `{"compatibilityLevel":"FULL"}`), {Action: DeleteContext, Subject: ":.c:"},
			}
			change, before := changes[random.IntN(len(changes))], r.Copy()
			unchanged := describe(before)
			if result, err := r.try(change); err == nil && change.Action == Register {
				id := fmt.Sprint(ContextOf(subject), result.ID)
				require.Contains(t, []string{"", text}, given[id], "seed %d", seed)
				given[id] = text
			}
			require.Equal(t, unchanged, describe(before), "seed %d: a copy never changes", seed)
			if random.IntN(10) == 0 {
				want := describe(r.State)
				r = r.compacted()
				require.Equal(t, want, describe(r.State), "seed %d", seed)
			}
		}
	}
}

// generatedLog holds schemas of about 700 bytes, ten to a subject.
func generatedLog(count int) (log []Record) {
	for i := range int32(count) {
		fields := make([]string, 15)
		for f := range fields {
			fields[f] = fmt.Sprint("field", i, "_", f, "?")
		}
		content := &stored{Schema: Schema{Text: avro("R", fields...)}}
		log = append(log, (&Version{Subject: fmt.Sprint("topic", i/10, "-value"), Number: i%10 + 1, ID: i + 1, stored: content}).record())
	}
	return log
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		log := generatedLog(count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				s := New(serde.Parse)
				for _, record := range log {
					if err := s.Apply(record, 0); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

func TestFindingARegisteredIDAllocatesNothing(t *testing.T) {
	r := newRegistry(t)
	r.append(generatedLog(100)...)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		if r.Registered(r.Dealias("topic5-value"), 55) == nil || r.Registered("topic5-value", 5) != nil {
			t.Error("id 55 is the subject's, and id 5 another's")
		}
	}))
}
