package controller

import (
	"crypto/hmac"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Any user may create tokens, so these bound what that adds to the metadata, and
// how long it takes to find a token by its HMAC.
const (
	maxTokens             = 20_000
	maxTokensPerRequester = maxTokens / 2
	// maxTokenPrincipalBytes is for a token's owner, requester and renewers together.
	maxTokenPrincipalBytes = 8 << 10
)

// TokenOwner returns the principal that a new token is asked for.
func TokenOwner(request *kmsg.CreateDelegationTokenRequest, requester string) string {
	if request.OwnerPrincipalName == nil || *request.OwnerPrincipalName == "" {
		return requester
	}
	if request.OwnerPrincipalType == nil {
		return ":" + *request.OwnerPrincipalName
	}
	return *request.OwnerPrincipalType + ":" + *request.OwnerPrincipalName
}

func (d *decision) createToken(request *kmsg.CreateDelegationTokenRequest) kmsg.Response {
	token := metadata.DelegationToken{Owner: TokenOwner(request, d.Principal), Requester: d.Principal}
	for _, renewer := range request.Renewers {
		token.Renewers = append(token.Renewers, renewer.PrincipalType+":"+renewer.PrincipalName)
	}
	response := kmsg.NewPtrCreateDelegationTokenResponse()
	response.PrincipalType, response.PrincipalName, _ = strings.Cut(token.Owner, ":")
	response.TokenRequesterPrincipalType, response.TokenRequesterPrincipalName, _ = strings.Cut(token.Requester, ":")
	if response.ErrorCode = protocol.ErrorCode(d.checkNewToken(token)); response.ErrorCode != 0 {
		return response
	}

	token.ID, token.IssueTimestamp = d.NewID().String(), d.Now.UnixMilli()
	token.MaxTimestamp = d.after(shorter(setting.DelegationTokenMaxLifetimeMs.Get(d.Settings), request.MaxLifetimeMillis))
	token.ExpiryTimestamp = min(token.MaxTimestamp, d.after(setting.DelegationTokenExpiryTimeMs.Get(d.Settings)))
	d.emit(&metadata.DelegationTokenRecord{DelegationToken: token})
	response.TokenID, response.HMAC = token.ID, sasl.TokenKeyOf(d.Settings).HMAC(token.ID)
	response.IssueTimestamp, response.ExpiryTimestamp, response.MaxTimestamp = token.IssueTimestamp, token.ExpiryTimestamp, token.MaxTimestamp
	return response
}

// checkNewToken returns bare codes, since the reply has no room for a message.
func (d *decision) checkNewToken(token metadata.DelegationToken) error {
	if sasl.TokenKeyOf(d.Settings) == "" {
		return kerr.DelegationTokenAuthDisabled
	}
	var size, all, own int
	for _, principal := range slices.Concat([]string{token.Owner, token.Requester}, token.Renewers) {
		size += len(principal)
	}
	for other := range d.Image.DelegationTokens() {
		if all++; other.Requester == token.Requester {
			own++
		}
	}
	if size > maxTokenPrincipalBytes || all >= maxTokens || own >= maxTokensPerRequester {
		d.warn("%.100q was refused a delegation token: the cluster holds up to %d, up to %d of one requester, each with up to %d bytes of principals",
			token.Requester, maxTokens, maxTokensPerRequester, maxTokenPrincipalBytes)
		return kerr.PolicyViolation
	}
	return nil
}

func (d *decision) renewToken(request *kmsg.RenewDelegationTokenRequest) kmsg.Response {
	response := kmsg.NewPtrRenewDelegationTokenResponse()
	switch token, err := d.findToken(request.HMAC); {
	case err != nil:
		response.ErrorCode = protocol.ErrorCode(err)
	case token.HasExpired(d.Now.UnixMilli()):
		response.ErrorCode = kerr.DelegationTokenExpired.Code
	case !token.IsRenewableBy(d.Principal):
		response.ErrorCode = kerr.DelegationTokenOwnerMismatch.Code
	default:
		response.ExpiryTimestamp = d.endTokenAfter(*token, shorter(setting.DelegationTokenExpiryTimeMs.Get(d.Settings), request.RenewTimeMillis))
	}
	return response
}

// expireToken removes a token at once if the period is negative, even one that has expired.
func (d *decision) expireToken(request *kmsg.ExpireDelegationTokenRequest) kmsg.Response {
	response := kmsg.NewPtrExpireDelegationTokenResponse()
	switch token, err := d.findToken(request.HMAC); {
	case err != nil:
		response.ErrorCode = protocol.ErrorCode(err)
	case !token.IsRenewableBy(d.Principal):
		response.ErrorCode = kerr.DelegationTokenOwnerMismatch.Code
	case request.ExpiryPeriodMillis < 0:
		d.emit(&metadata.RemoveDelegationTokenRecord{ID: token.ID})
		response.ExpiryTimestamp = d.Now.UnixMilli()
	case token.HasExpired(d.Now.UnixMilli()):
		response.ErrorCode = kerr.DelegationTokenExpired.Code
	default:
		response.ExpiryTimestamp = d.endTokenAfter(*token, request.ExpiryPeriodMillis)
	}
	return response
}

func (d *decision) findToken(secret []byte) (*metadata.DelegationToken, error) {
	key := sasl.TokenKeyOf(d.Settings)
	if key == "" {
		return nil, kerr.DelegationTokenAuthDisabled
	}
	for token := range d.Image.DelegationTokens() {
		if hmac.Equal(key.HMAC(token.ID), secret) {
			return token, nil
		}
	}
	return nil, kerr.DelegationTokenNotFound
}

func (d *decision) endTokenAfter(token metadata.DelegationToken, millis int64) (expiryTimestamp int64) {
	token.ExpiryTimestamp = min(token.MaxTimestamp, d.after(millis))
	d.emit(&metadata.DelegationTokenRecord{DelegationToken: token})
	return token.ExpiryTimestamp
}

// after returns the timestamp that lies a period ahead, or the last one that there is.
func (d *decision) after(millis int64) int64 {
	now := d.Now.UnixMilli()
	return now + min(millis, math.MaxInt64-now)
}

// shorter returns the period that a client asks for, if it asks for one below the limit.
func shorter(limit, asked int64) int64 {
	if asked > 0 {
		return min(limit, asked)
	}
	return limit
}

// RemoveExpiredTokens returns the records that remove each delegation token that has expired.
func (c Controller) RemoveExpiredTokens() (records []metadata.Record) {
	for token := range c.Image.DelegationTokens() {
		if token.HasExpired(c.Now.UnixMilli()) {
			records = append(records, &metadata.RemoveDelegationTokenRecord{ID: token.ID})
		}
	}
	return records
}
