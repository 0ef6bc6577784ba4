package sasl

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
)

const sampleJAAS = `
/* Two sections,
   with comments. */
KafkaServer {
    a.Module required   // to the end of the line
        user_alice="semi;colon \"quoted\" \\ // kept"
        "user_b@example.com" = 'single'
        debug=true;
    a.Module Optional user_alice="later";
};
internal.KafkaServer { other.Module sufficient; };
`

func TestJAASFileIsRead(t *testing.T) {
	sections, err := parseJAASFile(sampleJAAS)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"user_alice": `semi;colon "quoted" \ // kept`, "user_b@example.com": "single", "debug": "true"},
		optionsOf(sections["KafkaServer"], "a.Module"))
	require.Nil(t, optionsOf(sections["internal.KafkaServer"], "a.Module"))
}

func TestJAASErrorsGiveThePlaceAndNotTheSecret(t *testing.T) {
	for text, expected := range map[string]string{
		"S {\n m required password=\"hunter2; };": "a closing quote for the value at line 2, column 22",
		`S { m required password "hunter2"; };`:   `'=' at line 1`,
		`S { m password="hunter2"; };`:            "the flag",
		`S { m required password="hunter2" };`:    `';'`,
		`S { m required; }; }`:                    "the end",
	} {
		_, err := parseJAASFile(text)
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(sampleJAAS)
	f.Add(`S { m required a="\`)
	f.Add(`m required user_a="b" c=d;`)
	f.Fuzz(func(t *testing.T, text string) {
		setting := jaasScanner{text: text}
		setting.modules()
		_, asFile := parseJAASFile(text)
		for _, err := range []error{asFile, setting.end()} {
			if err != nil {
				require.Regexp(t, `^expected [a-z ,'{};=]+ at line \d+, column \d+$`, err.Error())
			}
		}
	})
}

// FuzzTokens holds that no pair of messages logs in a client without the secret.
func FuzzTokens(f *testing.F) {
	f.Add([]byte("\x00node\x00guess"), []byte(nil))
	f.Add([]byte("n,,n=node,r=abc,tokenauth=false"), []byte("c=biws,r=abc,p=AAAA"))
	f.Add([]byte("n,a=node,\x01auth=Bearer eyJhbGciOiJub25lIn0.eyJzdWIiOiJub2RlIiwiZXhwIjo5ZTl9.\x01\x01"), []byte{1})
	const secret = "not in any corpus, 7f3a9c1e"
	options := map[string]string{"user_node": secret, "username": "node", "password": secret, "unsecuredValidatorRequiredScope": "7f3a9c1e5b"}
	plain, err := newPlain(options)
	require.NoError(f, err)
	scram, err := newSCRAM(scram256Name, options, true)
	require.NoError(f, err)
	unsecured, err := unsecuredTokens(options)
	require.NoError(f, err)

	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, step := range []conversation{plain(), scram(), (&oauthExchange{validate: unsecured}).step} {
			_, proved, err := step(context.Background(), first, metadata.Empty())
			require.Nil(t, proved)
			if err == nil {
				_, proved, err = step(context.Background(), second, metadata.Empty())
				require.Nil(t, proved)
				require.Error(t, err)
			}
		}
	})
}
