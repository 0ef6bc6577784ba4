package metadata

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDelegationTokenKeepsItsLayoutAndOutlivesASnapshot(t *testing.T) {
	token := DelegationToken{ID: "i", Owner: "o", Requester: "q", Renewers: []string{"r"}, IssueTimestamp: 1, ExpiryTimestamp: 2, MaxTimestamp: 3}
	add, remove := &DelegationTokenRecord{token}, &RemoveDelegationTokenRecord{ID: "i"}
	require.Equal(t, "24000269026f0271020272020406"+"26000269", hex.EncodeToString(Encode([]Record{add, remove})))

	image := apply(t, Empty(), add).New
	require.Nil(t, apply(t, image, remove).New.DelegationToken("i"))
	restored, err := ReadSnapshot(bytes.NewReader(snapshot(t, image)))
	require.NoError(t, err)
	require.Equal(t, &token, restored.DelegationToken("i"))
}
