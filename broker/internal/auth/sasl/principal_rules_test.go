package sasl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/kerberos"
)

func principalNamed(text string) kerberos.Principal {
	at := max(strings.LastIndex(text, "@"), 0)
	return kerberos.Principal{Components: strings.Split(text[:at], "/"), Realm: strings.TrimPrefix(text[at:], "@")}
}

func TestFirstRuleThatAppliesGivesTheUser(t *testing.T) {
	rules, err := parsePrincipalRules([]string{
		`RULE:[1:$1@$0](.*@AD)s/@.*///L`, `RULE:[2:$1-$2](app-.*)s/\.(\w)/_$1/g`, `RULE:[2:$2](db.*)s/\.(\w)/_$1//U`, `RULE:[1:$1@$0](raw@.*)`, "DEFAULT",
	})
	require.NoError(t, err)
	for principal, want := range map[string]string{
		"Ann@AD": "ann", "app/a.b.c@X": "app-a_b_c", "x/db.b.c@X": "DB_B.C", "kafka/host@R": "kafka", "bob@R": "bob",
		"bob@ADX": "", "raw@R": "", "a/b/c@R": "", "admin@corp@R": "", "WELLKNOWN/ANONYMOUS@R": "", "@R": "",
	} {
		user, err := rules.userOf(principalNamed(principal), "R")
		require.Equal(t, want, user, principal)
		require.Equal(t, want == "", err != nil, principal)
	}
}

func TestSettingThatDoesNotParseIsFoundWithoutAStart(t *testing.T) {
	const prefix = "KAFKA_LISTENER_NAME_SASL_PLAINTEXT_GSSAPI_"
	for variable, cause := range map[string]string{
		prefix + "SASL_JAAS_CONFIG=" + kerberos.LoginModule + ` required keyTab="s3cret;`: "sasl.jaas.config for GSSAPI",
		prefix + "SASL_KERBEROS_PRINCIPAL_TO_LOCAL_RULES=RULE:[1:$2]":                     "$0 to $1",
		"KAFKA_SASL_KERBEROS_PRINCIPAL_TO_LOCAL_RULES=RULE:[1:$1] DEFAULT":                "commas between rules",
		"KLAMM_SCRAM_USERS=ann:s3cret":                                                    "klamm.scram.users",
	} {
		settings, warnings, err := config.Load(config.Sources{Environ: []string{
			"KAFKA_LISTENERS=SASL_PLAINTEXT://:1", prefix + "SASL_JAAS_CONFIG=" + kerberos.LoginModule + " required;", variable,
		}})
		require.NoError(t, err)
		require.Empty(t, warnings)
		require.ErrorContains(t, CheckSyntax(settings), cause)
		require.NotContains(t, CheckSyntax(settings).Error(), "s3cret")
	}
}

func FuzzPrincipalRules(f *testing.F) {
	f.Add(`RULE:[2:$1@$0](a.*)s/@(.)/$1/g/L`, "a/b@R")
	f.Fuzz(func(t *testing.T, rule, principal string) {
		if rules, err := parsePrincipalRules([]string{rule}); err == nil {
			user, err := rules.userOf(principalNamed(principal), "R")
			require.Equal(t, err != nil, user == "")
			require.False(t, strings.ContainsAny(user, "/@"))
		}
	})
}
