package kerberos

import (
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/require"
)

func TestALoginUsesTheHighestKeyVersionWhateverTheTimestamps(t *testing.T) {
	table, now := keytab.New(), time.Now()
	for _, version := range []uint8{2, 4, 3} {
		require.NoError(t, table.AddEntry("kafka", "EXAMPLE.COM", "password", now, version, etypeID.AES128_CTS_HMAC_SHA1_96))
	}
	_, version, err := keys{table}.newest().GetEncryptionKey(nameOf(Principal{Components: []string{"kafka"}}), "EXAMPLE.COM", 0, etypeID.AES128_CTS_HMAC_SHA1_96)
	require.NoError(t, err)
	require.Equal(t, 4, version)
}
