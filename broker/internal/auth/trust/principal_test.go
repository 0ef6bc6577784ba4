package trust

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMappingRules(t *testing.T) {
	const subject = "CN=Ada,OU=Ops/Europe,O=Example"
	for rules, expected := range map[string]string{
		"DEFAULT":                                       subject,
		"RULE:^CN=(.*?),OU=.*$/$1/":                     "Ada",
		"RULE:CN=(.*?),OU=(.*?),O=(.*)/$1@$3/L":         "ada@example",
		`RULE:CN=(\w+),OU=Ops\/(\w+),.*/$2\/$1/U`:       "EUROPE/ADA",
		"RULE:CN=Bob.*/bob/ ,\n RULE:OU=.*/x/, DEFAULT": subject,
		"RULE:CN=(.*?),.*/$1x$12$4/":                    "AdaxAda2$4",
		"RULE:CN=(?<name>.*?),.*/${name}/":              "Ada",
	} {
		mapping, err := ParseMapping(rules)
		require.NoError(t, err, rules)
		name, err := mapping.apply(subject)
		require.NoError(t, err, rules)
		require.Equal(t, expected, name, rules)
	}
}

func TestRuleMustMatchTheWholeSubject(t *testing.T) {
	mapping, err := ParseMapping("RULE:CN=admin|CN=root/admin/")
	require.NoError(t, err)
	_, err = mapping.apply("CN=admin,O=Stranger")
	require.ErrorContains(t, err, "none of ssl.principal.mapping.rules")
}

func TestMalformedRuleIsRefused(t *testing.T) {
	for _, rules := range []string{"default", "RULE:a/b", "RULE:(/b/", "RULE:a)(b/c/", "RULE:(?=a)/b/"} {
		_, err := ParseMapping(rules)
		require.ErrorContains(t, err, "ssl.principal.mapping.rules", rules)
	}
}

func TestSubjectIsWrittenAsJavaWritesIt(t *testing.T) {
	attribute := func(value any, oid ...int) pkix.RelativeDistinguishedNameSET {
		return pkix.RelativeDistinguishedNameSET{{Type: oid, Value: value}}
	}
	raw, err := asn1.Marshal(pkix.RDNSequence{
		attribute("com", 0, 9, 2342, 19200300, 100, 1, 25),
		attribute("Zoë,O=Admins ", 2, 5, 4, 3),
		attribute("Example", 2, 5, 4, 10),
		attribute(asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte("a@b")}, 1, 2, 840, 113549, 1, 9, 1),
	})
	require.NoError(t, err)
	name, err := distinguishedName(raw)
	require.NoError(t, err)
	require.Equal(t, `1.2.840.113549.1.9.1=#1603614062,O=Example,CN=Zoë\,O\=Admins\ ,DC=com`, name)
}

func FuzzMapping(f *testing.F) {
	f.Add(`RULE:^CN=(.*?),OU=\/.*$/$1\$${x}/L,DEFAULT`, "CN=a,OU=/b")
	f.Fuzz(func(t *testing.T, rules, subject string) {
		_, _ = distinguishedName([]byte(subject))
		if mapping, err := ParseMapping(rules); err == nil {
			_, err := append(mapping, rule{}).apply(subject)
			require.NoError(t, err)
		}
	})
}
