package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConfigIsInheritedFieldByField(t *testing.T) {
	r := newRegistry(t)
	r.do(configure(globalContext, `{"compatibilityLevel":"FULL"}`), configure("", `{"compatibilityLevel":"NONE","normalize":true}`),
		configure("s", `{"compatibilityGroup":"g"}`))
	require.Equal(t, Config{Level: "NONE", Normalize: new(true), Group: "g"}, r.ConfigInEffect("s"))
	require.Equal(t, Config{Level: "FULL"}, r.ConfigInEffect(":.c:s"), "the default context is not above the others")

	r.do(configure("", `{"compatibilityLevel":null}`))
	require.Equal(t, Config{Level: "FULL", Normalize: new(true)}, r.ConfigInEffect("other"))
	require.Equal(t, `{"type":"int","a":1,"b":2}`, r.do(register("s", `{"type":"int","b":2,"a":1}`)).Schema.Text)

	r.do(remove("s", 0, false))
	require.Equal(t, "g", r.ConfigInEffect("s").Group)
	r.do(remove("s", 0, true))
	require.Empty(t, r.ConfigInEffect("s").Group)
}

func TestReadOnlyModesRefuseChangesButFindSchemas(t *testing.T) {
	r := newRegistry(t)
	r.do(register("s", `"int"`), setMode("", "readonly"), setMode("open", ReadWrite), register("open", `"int"`), register("s", `"int"`))
	for _, change := range []Change{register("s", `"long"`), remove("s", 0, false), remove("s", 1, false), configure("s", `{}`), {Action: DeleteConfig}} {
		r.refuses(NotPermitted, change)
	}
	r.do(setMode("", ReadOnlyOverride))
	r.refuses(NotPermitted, register("open", `"long"`))
	r.refuses(InvalidMode, setMode("", "FORWARD"))

	r.do(setMode(":.c:s", ReadOnly), Change{Action: DeleteMode, Recursive: true})
	require.Equal(t, []string{":.c:s"}, r.modes.Keys())
}

func TestPermanentDeletionComesOnlyAfterSoftDeletion(t *testing.T) {
	r := newRegistry(t)
	r.do(register("s", `"int"`), register("s", `"long"`))
	r.refuses(SubjectNotSoftDeleted, remove("s", 0, true))
	r.refuses(VersionNotSoftDeleted, remove("s", Latest, true))
	r.refuses(VersionNotFound, remove("s", 3, false))
	r.do(remove("s", 1, false))
	r.refuses(VersionSoftDeleted, remove("s", 1, false))
	require.Equal(t, []int32{2}, r.do(remove("s", 0, false)).Versions)
	r.refuses(SubjectSoftDeleted, remove("s", 0, false))
	require.Equal(t, []int32{1, 2}, r.do(remove("s", 0, true)).Versions)
	r.refuses(SubjectNotFound, remove("s", 1, false))
}

func TestSubjectsHaveOneSpelling(t *testing.T) {
	for spelling, want := range map[string]string{"s": "s", ":.:s": "s", ":.:": "", ":.": "", ":.c": ":.c:", ":.c:s:t": ":.c:s:t", ":s": ":s"} {
		require.Equal(t, want, Normalize(spelling))
	}
	for _, subject := range []string{"", ":.c:", globalContext + "s", "__GLOBAL", ":*:s", "a\nb", "\xff"} {
		newRegistry(t).refuses(InvalidSubject, register(subject, `"int"`))
	}
}
