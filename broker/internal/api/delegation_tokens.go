package api

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// The controller creates, renews and expires delegation tokens, and any node describes
// them. v3 of CreateDelegationToken can name another owner, and v3 of the replies has the requester.
func init() {
	enter(row{key: kmsg.CreateDelegationToken, minVersion: 1, maxVersion: 3, onControllers: true, access: perResource, serve: with(createToken, refuseCreateToken)})
	enter(row{key: kmsg.RenewDelegationToken, minVersion: 1, maxVersion: 2, onControllers: true, access: perResource, serve: changingToken(refuseRenewToken)})
	enter(row{key: kmsg.ExpireDelegationToken, minVersion: 1, maxVersion: 2, onControllers: true, access: perResource, serve: changingToken(refuseExpireToken)})
	enter(row{key: kmsg.DescribeDelegationToken, minVersion: 1, maxVersion: 3, onControllers: true, access: perResource, serve: with(describeTokens, refuseDescribeTokens)})
}

// noTimestamp stands for each time in the reply to a refused request.
const noTimestamp = -1

// checkTokenRequest keeps a token from prolonging itself, or from getting another.
func (c *call) checkTokenRequest() error {
	if session := c.Conn.Session; session.ViaToken || session.Principal == auth.Anonymous {
		return protocol.Errorf(kerr.DelegationTokenRequestNotAllowed, "a request about delegation tokens needs a login, and not one with a token")
	}
	return nil
}

func createToken(c *call, request *kmsg.CreateDelegationTokenRequest) kmsg.Response {
	requester := c.Conn.Session.Principal
	owner := controller.TokenOwner(request, requester)
	err := c.checkTokenRequest()
	switch {
	case err != nil:
	case owner != requester && !c.may(kmsg.ACLOperationCreateTokens, kmsg.ACLResourceTypeUser, owner):
		err = protocol.Errorf(kerr.DelegationTokenAuthorizationFailed, "%s may not create tokens for %.300q", requester, owner)
	case !strings.HasPrefix(owner, "User:"),
		slices.ContainsFunc(request.Renewers, func(renewer kmsg.CreateDelegationTokenRequestRenewer) bool { return renewer.PrincipalType != "User" }):
		err = protocol.Errorf(kerr.InvalidPrincipalType, "the owner and the renewers of a token must be of the type User")
	}
	if err != nil {
		c.refused(err)
	} else {
		var response kmsg.Response
		if response, err = forward[kmsg.Response](c, request, noTimeout); err == nil {
			return response
		}
	}
	response := refuseCreateToken(request, err).(*kmsg.CreateDelegationTokenResponse)
	response.PrincipalType, response.PrincipalName, _ = strings.Cut(owner, ":")
	response.TokenRequesterPrincipalType, response.TokenRequesterPrincipalName, _ = strings.Cut(requester, ":")
	return response
}

func refuseCreateToken(_ *kmsg.CreateDelegationTokenRequest, err error) kmsg.Response {
	return &kmsg.CreateDelegationTokenResponse{ErrorCode: protocol.ErrorCode(err), IssueTimestamp: noTimestamp, ExpiryTimestamp: noTimestamp, MaxTimestamp: noTimestamp}
}

// changingToken leaves it to the controller to check that the caller is the token's owner or a renewer.
func changingToken[Request kmsg.Request](refuse func(Request, error) kmsg.Response) handlers {
	return with(func(c *call, request Request) kmsg.Response {
		if err := c.checkTokenRequest(); err != nil {
			c.refused(err)
			return refuse(request, err)
		}
		return forwarded(refuse).handle(c, request)
	}, refuse)
}

func refuseRenewToken(_ *kmsg.RenewDelegationTokenRequest, err error) kmsg.Response {
	return &kmsg.RenewDelegationTokenResponse{ErrorCode: protocol.ErrorCode(err), ExpiryTimestamp: noTimestamp}
}

func refuseExpireToken(_ *kmsg.ExpireDelegationTokenRequest, err error) kmsg.Response {
	return &kmsg.ExpireDelegationTokenResponse{ErrorCode: protocol.ErrorCode(err), ExpiryTimestamp: noTimestamp}
}

// describeTokens takes null owners to mean all tokens. The reply holds their HMACs.
func describeTokens(c *call, request *kmsg.DescribeDelegationTokenRequest) kmsg.Response {
	key, err := sasl.TokenKeyOf(c.Settings()), c.checkTokenRequest()
	if err == nil && key == "" {
		err = protocol.Errorf(kerr.DelegationTokenAuthDisabled, "this node has no delegation.token.secret.key")
	}
	if err != nil {
		c.refused(err)
		return refuseDescribeTokens(request, err)
	}
	asked := make(map[string]bool)
	for _, owner := range request.Owners {
		asked[owner.PrincipalType+":"+owner.PrincipalName] = true
	}
	response := kmsg.NewPtrDescribeDelegationTokenResponse()
	for token := range c.image.DelegationTokens() {
		parties := append([]string{token.Owner, token.Requester}, token.Renewers...)
		if request.Owners != nil && !slices.ContainsFunc(parties, func(party string) bool { return asked[party] }) {
			continue
		}
		if slices.Contains(parties, c.Conn.Session.Principal) || c.has(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeDelegationToken, token.ID) ||
			c.has(kmsg.ACLOperationDescribeTokens, kmsg.ACLResourceTypeUser, token.Owner) {
			response.TokenDetails = append(response.TokenDetails, tokenDetail(token, key))
		}
	}
	return response
}

func tokenDetail(token *metadata.DelegationToken, key sasl.TokenKey) kmsg.DescribeDelegationTokenResponseTokenDetail {
	detail := kmsg.DescribeDelegationTokenResponseTokenDetail{
		TokenID: token.ID, HMAC: key.HMAC(token.ID),
		IssueTimestamp: token.IssueTimestamp, ExpiryTimestamp: token.ExpiryTimestamp, MaxTimestamp: token.MaxTimestamp,
	}
	detail.PrincipalType, detail.PrincipalName, _ = strings.Cut(token.Owner, ":")
	detail.TokenRequesterPrincipalType, detail.TokenRequesterPrincipalName, _ = strings.Cut(token.Requester, ":")
	for _, renewer := range token.Renewers {
		kind, name, _ := strings.Cut(renewer, ":")
		detail.Renewers = append(detail.Renewers, kmsg.DescribeDelegationTokenResponseTokenDetailRenewer{PrincipalType: kind, PrincipalName: name})
	}
	return detail
}

func refuseDescribeTokens(_ *kmsg.DescribeDelegationTokenRequest, err error) kmsg.Response {
	return &kmsg.DescribeDelegationTokenResponse{ErrorCode: protocol.ErrorCode(err)}
}
