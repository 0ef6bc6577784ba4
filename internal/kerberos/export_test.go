package kerberos

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExportedLoginHasOnlyItsOwnKeysAndNeedsNoFile(t *testing.T) {
	s := newService(t)
	s.addKey("alice", 3, aes)
	config := &Config{defaults: map[string]string{"default_realm": "R", "dns_lookup_kdc": "false"}}
	text, err := Export(Module{"useKeyTab": "true", "keyTab": s.path, "principal": "alice", "serviceName": "broker"}, config)
	require.NoError(t, err)
	require.NoError(t, os.Remove(s.path))

	var login exported
	require.NoError(t, json.Unmarshal([]byte(text), &login))
	all, err := parseKeytab(login.Keytab, "", nil)
	require.NoError(t, err)
	require.Len(t, all.table.Entries, 1)

	initiator, err := Import(text, "", Renewal{})
	require.NoError(t, err)
	_, _, err = initiator.Authenticate(t.Context(), "host:9092")
	require.ErrorContains(t, err, "for broker/host")
	require.ErrorContains(t, err, "KDC", "it gets as far as asking one, of which the realm has none")

	_, err = Import(text[:len(text)/2], "", Renewal{})
	require.EqualError(t, err, "the Kerberos login is missing or damaged")
}
