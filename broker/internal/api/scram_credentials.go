package api

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// DescribeUserScramCredentials shows users' mechanisms and iterations, never
// their keys. AlterUserScramCredentials is the controller's to decide.
func init() {
	enter(row{
		key: kmsg.DescribeUserSCRAMCredentials, onControllers: true, access: onCluster(kmsg.ACLOperationDescribe),
		serve: with(describeSCRAMCredentials, refuseDescribeSCRAMCredentials),
	})
	enter(row{
		key: kmsg.AlterUserSCRAMCredentials, onControllers: true, access: onCluster(kmsg.ACLOperationAlter),
		serve: forwarded(refuseAlterSCRAMCredentials),
	})
}

func describeSCRAMCredentials(c *call, request *kmsg.DescribeUserSCRAMCredentialsRequest) kmsg.Response {
	known := make(map[string][]kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo)
	for credential := range c.image.Credentials() {
		known[credential.User] = append(known[credential.User],
			kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{Mechanism: credential.Mechanism, Iterations: credential.Iterations})
	}
	mentions := occurrences(request.Users, func(user kmsg.DescribeUserSCRAMCredentialsRequestUser) string { return user.Name })
	users := maps.Keys(mentions)
	if len(mentions) == 0 {
		users = maps.Keys(known)
	}

	response := kmsg.NewPtrDescribeUserSCRAMCredentialsResponse()
	response.ErrorMessage = new("") // the schema's default
	for _, user := range slices.Sorted(users) {
		result := kmsg.NewDescribeUserSCRAMCredentialsResponseResult()
		result.User, result.ErrorMessage = user, new("")
		switch {
		case mentions[user] > 1:
			result.ErrorCode, result.ErrorMessage = kerr.DuplicateResource.Code, new("the request names the user more than once")
		case known[user] == nil:
			result.ErrorCode, result.ErrorMessage = kerr.ResourceNotFound.Code, new("the user has no SCRAM credential")
		default:
			result.CredentialInfos = known[user]
		}
		response.Results = append(response.Results, result)
	}
	return response
}

func refuseDescribeSCRAMCredentials(request *kmsg.DescribeUserSCRAMCredentialsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeUserSCRAMCredentialsResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), messageUnlessDenied(err)
	for range request.Users {
		// Kafka repeats the error once for each user, and names none.
		result := kmsg.NewDescribeUserSCRAMCredentialsResponseResult()
		result.ErrorCode, result.ErrorMessage = response.ErrorCode, response.ErrorMessage
		response.Results = append(response.Results, result)
	}
	return response
}

func refuseAlterSCRAMCredentials(request *kmsg.AlterUserSCRAMCredentialsRequest, err error) kmsg.Response {
	var users []string
	for _, deletion := range request.Deletions {
		users = append(users, deletion.Name)
	}
	for _, upsertion := range request.Upsertions {
		users = append(users, upsertion.Name)
	}
	slices.Sort(users)
	response := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, user := range slices.Compact(users) {
		result := kmsg.NewAlterUserSCRAMCredentialsResponseResult()
		result.User, result.ErrorCode, result.ErrorMessage = user, protocol.ErrorCode(err), protocol.ErrorMessage(err)
		response.Results = append(response.Results, result)
	}
	return response
}
