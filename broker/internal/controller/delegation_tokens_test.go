package controller

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func (c *cluster) createTokenAs(principal string, request kmsg.CreateDelegationTokenRequest) *kmsg.CreateDelegationTokenResponse {
	c.Principal = principal
	records, response, err := c.Decide(&request)
	require.NoError(c.t, err)
	c.commit(records)
	return response.(*kmsg.CreateDelegationTokenResponse)
}

func TestOnlyExpiredTokensAreRemoved(t *testing.T) {
	forever := strconv.FormatInt(math.MaxInt64, 10)
	c := newCluster(t, 1, "delegation.token.secret.key", "k", "delegation.token.max.lifetime.ms", forever, "delegation.token.expiry.time.ms", forever)
	c.Now = time.UnixMilli(1000)
	short := c.createTokenAs("User:a", kmsg.CreateDelegationTokenRequest{MaxLifetimeMillis: 10})
	require.EqualValues(t, int64(math.MaxInt64), c.createTokenAs("User:a", kmsg.CreateDelegationTokenRequest{}).ExpiryTimestamp)

	c.Now = time.UnixMilli(1010)
	require.Empty(t, c.RemoveExpiredTokens())
	c.Now = time.UnixMilli(1011)
	require.Equal(t, []metadata.Record{&metadata.RemoveDelegationTokenRecord{ID: short.TokenID}}, c.RemoveExpiredTokens())
}

func TestNoTokenIsIssuedWithoutAKey(t *testing.T) {
	require.Equal(t, kerr.DelegationTokenAuthDisabled.Code, newCluster(t, 1).createTokenAs("User:a", kmsg.CreateDelegationTokenRequest{}).ErrorCode)
}

func TestTokensAreBoundedAndOneUserCannotTakeAll(t *testing.T) {
	c := newCluster(t, 1, "delegation.token.secret.key", "k")
	fill := func(requester string, count int) {
		var records []metadata.Record
		for i := range count {
			records = append(records, &metadata.DelegationTokenRecord{DelegationToken: metadata.DelegationToken{ID: requester + strconv.Itoa(i), Requester: requester}})
		}
		c.commit(records)
	}
	var plain kmsg.CreateDelegationTokenRequest
	fill("User:a", maxTokensPerRequester)
	require.Equal(t, kerr.PolicyViolation.Code, c.createTokenAs("User:a", plain).ErrorCode)
	require.Equal(t, kerr.PolicyViolation.Code, c.createTokenAs("User:"+strings.Repeat("x", maxTokenPrincipalBytes), plain).ErrorCode)
	require.Zero(t, c.createTokenAs("User:b", plain).ErrorCode)
	fill("User:c", maxTokens-maxTokensPerRequester-1)
	require.Equal(t, kerr.PolicyViolation.Code, c.createTokenAs("User:b", plain).ErrorCode)
}
