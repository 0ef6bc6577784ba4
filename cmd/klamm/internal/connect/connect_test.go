package connect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestLooseLinesOfASecretGoUnnamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, []byte("acks=1\nlinger.ms=5\nssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIEs3cret\nMIIE==\n"), 0o600))
	properties, err := ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, []string{"a line of the client settings that sets no key", "the client setting acks", "the client setting linger.ms"}, properties.Ignored())
}

func FuzzJAASPassword(f *testing.F) {
	f.Add(`a"b\c' username=d;`)
	f.Fuzz(func(t *testing.T, password string) {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(password)
		p := Properties{"sasl.jaas.config": `Module required password="` + quoted + `" username='alice';`}
		user, read, err := p.credentials()
		if strings.ContainsRune(password, utf8.RuneError) {
			require.ErrorContains(t, err, "not valid UTF-8")
			return
		}
		require.NoError(t, err)
		require.Equal(t, []string{"alice", password}, []string{user, read})
	})
}

func TestAMalformedPairIsNotShown(t *testing.T) {
	_, err := ParsePairs("-c", []string{"a=b", "ssl.key.password:hunter2"})
	require.EqualError(t, err, "-c number 2 is not KEY=VALUE")
}
