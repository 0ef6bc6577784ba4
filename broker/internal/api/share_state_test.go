package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/internal/wiretest"
)

func TestOnlyBrokersReachShareState(t *testing.T) {
	v := openVault(t)
	request := &peer.ShareStateRequest{Commands: []coordinator.ShareCommand{
		{Operation: coordinator.ShareSummarize, Key: coordinator.ShareKey{Group: "g", TopicID: v.topicID}},
	}}
	response := wiretest.Ask[*peer.ShareStateResponse](t, v.logIn(t, "mallory"), 0, request)
	require.ErrorIs(t, response.Results[0].Err, kerr.ClusterAuthorizationFailed)
}
