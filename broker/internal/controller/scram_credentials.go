package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// alterSCRAMCredentials makes at most one change to each user. A user that the
// request names twice, even for two mechanisms, is left as it was.
func (d *decision) alterSCRAMCredentials(request *kmsg.AlterUserSCRAMCredentialsRequest) kmsg.Response {
	type change struct {
		record metadata.Record
		err    error
	}
	var users []string
	changes := make(map[string]change)
	propose := func(user string, record metadata.Record, err error) {
		switch earlier, repeated := changes[user]; {
		case !repeated:
			users, changes[user] = append(users, user), change{record, err}
		case earlier.err == nil:
			changes[user] = change{err: protocol.Errorf(kerr.DuplicateResource, "the request alters the user more than once")}
		}
	}
	for _, deletion := range request.Deletions {
		err := sasl.CheckCredentialName(deletion.Name, deletion.Mechanism)
		if err == nil && d.Image.Credential(deletion.Name, deletion.Mechanism) == nil {
			err = protocol.Errorf(kerr.ResourceNotFound, "the user has no credential for that mechanism")
		}
		propose(deletion.Name, &metadata.RemoveCredentialRecord{User: deletion.Name, Mechanism: deletion.Mechanism}, err)
	}
	for _, upsertion := range request.Upsertions {
		credential, err := sasl.NewCredential(upsertion)
		propose(upsertion.Name, &metadata.CredentialRecord{Credential: credential}, err)
	}

	response := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for _, user := range users {
		change := changes[user]
		if change.err == nil {
			d.emit(change.record)
		}
		result := kmsg.NewAlterUserSCRAMCredentialsResponseResult()
		result.User, result.ErrorCode, result.ErrorMessage = user, protocol.ErrorCode(change.err), protocol.ErrorMessage(change.err)
		response.Results = append(response.Results, result)
	}
	return response
}
