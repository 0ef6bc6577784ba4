package offsetlog_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/coordinator/offsetlog"
)

// unhex reads bytes that are spaced out field by field. ID stands for a topic id.
func unhex(t *testing.T, text string) []byte {
	decoded, err := hex.DecodeString(strings.NewReplacer(" ", "", "ID", "00000000000000000000000000000001").Replace(text))
	require.NoError(t, err)
	return decoded
}

func TestRecordsAreShownAsJSON(t *testing.T) {
	t.Parallel()
	const id = `"topicId":"AAAAAAAAAAAAAAAAAAAAAQ"`
	for _, c := range []struct{ key, value, wantKey, wantValue string }{
		{
			"0001 000167 000174 00000002", "0003 0000000000000004 00000001 00016d 0000000000000009",
			`{"type":"offset-commit","group":"g","topic":"t","partition":2}`, `{"offset":4,"leaderEpoch":1,"metadata":"m","timestamp":9}`,
		},
		{
			"0002 000167", "0003 000163 00000005 ffff ffff 0000000000000009 00000000",
			`{"type":"classic-group","group":"g"}`, `{"protocolType":"c","generation":5,"protocol":null,"leader":null,"members":[]}`,
		},
		{
			"0008 000167 00016d", "0000 00000002 00000001 01 01 02 ID 02 00000003 00 00",
			`{"type":"consumer-current-assignment","group":"g","member":"m"}`,
			`{"epoch":2,"previousEpoch":1,"state":1,"assigned":[],"revoking":[{` + id + `,"partitions":[3]}]}`,
		},
		{
			"000f 000167", "0000 01 02 ID 0274 02 00000000 00 01 00",
			`{"type":"share-partitions","group":"g"}`, `{"initializing":[],"initialized":[{` + id + `,"topic":"t","partitions":[0]}],"deleting":[]}`,
		},
	} {
		key, value := offsetlog.Decode(unhex(t, c.key), unhex(t, c.value))
		assert.Equal(t, c.wantKey, string(key))
		assert.Equal(t, c.wantValue, string(value))
	}
}

func TestWhatCannotBeReadIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	for _, unknown := range []string{"", "03e7 000167", "0003 0009"} {
		key, _ := offsetlog.Decode(unhex(t, unknown), nil)
		assert.Equal(t, unhex(t, unknown), key)
	}
	for _, unknown := range []string{"0000 0000", "0001 00000002 00"} {
		key, value := offsetlog.Decode(unhex(t, "0003 000167"), unhex(t, unknown))
		assert.JSONEq(t, `{"type":"consumer-group","group":"g"}`, string(key))
		assert.Equal(t, unhex(t, unknown), value)
	}
}
