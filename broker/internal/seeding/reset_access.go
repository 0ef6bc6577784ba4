package seeding

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// restoreQuotas removes them all, since nothing seeds one.
func (s *Seeded) restoreQuotas(ctx context.Context, broker *api.Handler) error {
	request := kmsg.NewPtrAlterClientQuotasRequest()
	for quota := range broker.Metadata.Image().Quotas() {
		var entry kmsg.AlterClientQuotasRequestEntry
		for kind, name := range quota.Entity {
			entry.Entity = append(entry.Entity, kmsg.AlterClientQuotasRequestEntryEntity{Type: kind, Name: name})
		}
		for key := range quota.Values {
			entry.Ops = append(entry.Ops, kmsg.AlterClientQuotasRequestEntryOp{Key: key, Remove: true})
		}
		request.Entries = append(request.Entries, entry)
	}
	if len(request.Entries) == 0 {
		return nil
	}
	return decide(ctx, broker, request, func(r *kmsg.AlterClientQuotasResponse, code func(int16)) {
		for _, result := range r.Entries {
			code(result.ErrorCode)
		}
	})
}

func (s *Seeded) restoreACLs(ctx context.Context, broker *api.Handler) error {
	now := broker.Metadata.Image()
	creation, deletion := kmsg.NewPtrCreateACLsRequest(), kmsg.NewPtrDeleteACLsRequest()
	for a := range s.image.ACLs() {
		if !now.HasACL(a) {
			creation.Creations = append(creation.Creations, kmsg.CreateACLsRequestCreation{
				ResourceType: a.ResourceType, ResourceName: a.ResourceName, ResourcePatternType: a.PatternType,
				Principal: a.Principal, Host: a.Host, Operation: a.Operation, PermissionType: a.Permission,
			})
		}
	}
	for a := range now.ACLs() {
		if !s.image.HasACL(a) {
			deletion.Filters = append(deletion.Filters, kmsg.DeleteACLsRequestFilter{
				ResourceType: a.ResourceType, ResourceName: &a.ResourceName, ResourcePatternType: a.PatternType,
				Principal: &a.Principal, Host: &a.Host, Operation: a.Operation, PermissionType: a.Permission,
			})
		}
	}
	if len(creation.Creations) > 0 {
		if err := decide(ctx, broker, creation, func(r *kmsg.CreateACLsResponse, code func(int16)) {
			for _, result := range r.Results {
				code(result.ErrorCode)
			}
		}); err != nil {
			return err
		}
	}
	if len(deletion.Filters) == 0 {
		return nil
	}
	return decide(ctx, broker, deletion, func(r *kmsg.DeleteACLsResponse, code func(int16)) {
		for _, result := range r.Results {
			code(result.ErrorCode)
		}
	})
}

// restoreUsers deletes the users that differ, and has those that were seeded created as they were at the start.
// The metadata alone cannot restore one, since a request must carry the salted password and not its hash.
func (s *Seeded) restoreUsers(ctx context.Context, broker *api.Handler) error {
	now, differing := broker.Metadata.Image(), map[string]bool{}
	for _, pair := range [][2]*metadata.Image{{now, s.credentials}, {s.credentials, now}} {
		for credential := range pair[0].Credentials() {
			if other := pair[1].Credential(credential.User, credential.Mechanism); other == nil || !bytes.Equal(other.StoredKey, credential.StoredKey) {
				differing[credential.User] = true
			}
		}
	}
	if len(differing) == 0 {
		return nil
	}
	// A request may alter a user only once.
	for credential := range now.Credentials() {
		if !differing[credential.User] {
			continue
		}
		request := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
		request.Deletions = []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: credential.User, Mechanism: credential.Mechanism}}
		if err := decide(ctx, broker, request, func(r *kmsg.AlterUserSCRAMCredentialsResponse, code func(int16)) {
			for _, result := range r.Results {
				code(result.ErrorCode)
			}
		}); err != nil {
			return err
		}
	}
	err := s.options.CreateUsers(ctx)
	if err == nil && s.plan != nil {
		err = s.plan.SetPasswords(ctx)
	}
	if err == nil {
		s.credentials = broker.Metadata.Image()
	}
	return err
}

// removeTokens keeps a user that the reset removes from logging in with a delegation token.
func removeTokens(ctx context.Context, broker *api.Handler) error {
	key := sasl.TokenKeyOf(broker.Settings())
	if key == "" {
		return nil
	}
	for token := range broker.Metadata.Image().DelegationTokens() {
		request := &kmsg.ExpireDelegationTokenRequest{Version: api.MaxVersion(kmsg.ExpireDelegationToken), HMAC: key.HMAC(token.ID), ExpiryPeriodMillis: -1}
		response, err := broker.Forwarder.AskFor(ctx, active.Client{Principal: token.Owner}, request)
		if err != nil {
			return err
		}
		if code := response.(*kmsg.ExpireDelegationTokenResponse).ErrorCode; code != 0 && code != kerr.DelegationTokenNotFound.Code {
			return fmt.Errorf("removing a delegation token: %w", kerr.ErrorForCode(code))
		}
	}
	return nil
}
