package kerberos

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/jvm"
)

const sampleConfig = `
[libdefaults]
	dns_canonicalize_hostname = fallback
	default_realm = R # ours
	clockskew = 60
[realms]
	R = {
		auth_to_local_names = {
			kdc = nobody
		}
		kdc = one.example
		kdc = [::1]:1088
	}
	OTHER =
	{
		kdc = tcp/two.example:89
	}
[domain_realm]
	.Other.example = OTHER
`

func TestConfigIsReadAsDistributionsWriteIt(t *testing.T) {
	dir := t.TempDir()
	main := filepath.Join(t.TempDir(), "krb5.conf")
	for path, text := range map[string]string{
		main:                               "\ufeffincludedir " + dir + "\r\n[libdefaults]\r\ndefault_realm = LATER\r\n",
		filepath.Join(dir, "site.conf"):    sampleConfig,
		filepath.Join(dir, "a.conf.saved"): "[libdefaults]\ndefault_realm = BACKUP",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	c, err := ReadConfig(main, nil)
	require.NoError(t, err)
	require.Equal(t, "R", c.DefaultRealm())
	require.Equal(t, []string{"one.example:88", "[::1]:1088"}, c.kdcsOf("R"))
	require.Equal(t, []string{"two.example:89"}, c.kdcsOf("OTHER"))
	require.Equal(t, []string{"OTHER", ""}, []string{c.realmOf("a.b.other.example"), c.realmOf("a.example")})
	skew, _ := c.parseClockSkew()
	require.Equal(t, time.Minute, skew)

	system, err := jvm.ForTool(func(string) string { return "-Djava.security.krb5.realm=R -Djava.security.krb5.kdc=a:1088:b" })
	require.NoError(t, err)
	c, err = ReadConfig(main, system)
	require.NoError(t, err)
	require.Equal(t, []string{"a:1088", "b:88"}, c.kdcsOf("R"))

	require.NoError(t, os.WriteFile(main, []byte("include "+main), 0o600))
	_, err = ReadConfig(main, nil)
	require.ErrorContains(t, err, "may include itself")
}

func FuzzConfig(f *testing.F) {
	f.Add(sampleConfig)
	f.Fuzz(func(t *testing.T, text string) {
		c := &Config{defaults: map[string]string{}, domains: map[string]string{}, kdcs: map[string][]string{}}
		require.NoError(t, c.parse(text, func(string, bool) error { return nil }))
		for realm, kdcs := range c.kdcs {
			require.Len(t, c.kdcsOf(realm), len(kdcs))
		}
	})
}
