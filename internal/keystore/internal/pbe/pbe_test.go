package pbe

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func algorithm(t *testing.T, name string, parameters any) (a pkix.AlgorithmIdentifier) {
	for arc := range strings.SplitSeq(name, ".") {
		number, err := strconv.Atoi(arc)
		require.NoError(t, err)
		a.Algorithm = append(a.Algorithm, number)
	}
	var err error
	a.Parameters.FullBytes, err = asn1.Marshal(parameters)
	require.NoError(t, err)
	return a
}

type salted struct {
	Salt       []byte
	Iterations int
}

// No Go library writes these schemes. The figures are what Java 17's ciphers give.
func TestOldSchemesAgreeWithJava(t *testing.T) {
	for name, encrypted := range map[string]string{
		"1.2.840.113549.1.5.3":    "186f27c581c1351d5446ce577be2adbc",
		"1.2.840.113549.1.12.1.1": "2c002e4e2873ceb37dbb",
		"1.2.840.113549.1.12.1.2": "5eeb5d9adb62eeba2daa",
		"1.2.840.113549.1.12.1.3": "012dff750e03e7f5bfb29e3d33aba1c2",
		"1.2.840.113549.1.12.1.5": "6ff019ed94b0f12751de6d357cdb376d",
		"1.2.840.113549.1.12.1.6": "5516dd5566f628017cc3b99e75393c7f",
		"1.3.6.1.4.1.42.2.19.1":   "58d0d2a9985129932970c4f110036cac",
	} {
		data, err := hex.DecodeString(encrypted)
		require.NoError(t, err)
		plain, err := Decrypt(algorithm(t, name, salted{[]byte("saltsalt"), 3}), data, Password{Text: "password"})
		require.NoError(t, err, name)
		require.Equal(t, "plain text", string(plain), name)
	}
}

func TestCostlyOrUnknownSchemeIsRefusedAtOnce(t *testing.T) {
	pbes2 := func(derivation string, parameters any) pkix.AlgorithmIdentifier {
		return algorithm(t, "1.2.840.113549.1.5.13", pbes2Parameters{algorithm(t, derivation, parameters), algorithm(t, "2.16.840.1.101.3.4.1.42", make([]byte, 16))})
	}
	endless := salted{[]byte("saltsalt"), 1 << 30}
	for reason, a := range map[string]pkix.AlgorithmIdentifier{
		"hashed 1073741824 times": algorithm(t, "1.2.840.113549.1.12.1.3", endless),
		"the limit is 5000000":    pbes2("1.2.840.113549.1.5.12", endless),
		"more than 256 MiB":       pbes2("1.3.6.1.4.1.11591.4.11", []any{endless.Salt, 1 << 30, 8, 1}),
		"algorithm 1.2.3,":        algorithm(t, "1.2.3", endless),
	} {
		_, err := Decrypt(a, make([]byte, 16), Password{})
		require.ErrorContains(t, err, reason)
	}
}
