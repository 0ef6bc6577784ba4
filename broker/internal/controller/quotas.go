package controller

import (
	"maps"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// alterQuotas changes the limits of each entity, all of an entity's or none.
func (d *decision) alterQuotas(request *kmsg.AlterClientQuotasRequest) kmsg.Response {
	times := make(map[string]int)
	for _, entry := range request.Entries {
		times[metadata.EntityKey(entityOf(entry))]++
	}
	response := kmsg.NewPtrAlterClientQuotasResponse()
	for _, entry := range request.Entries {
		entity := entityOf(entry)
		var err error
		if times[metadata.EntityKey(entity)] > 1 {
			err = protocol.Errorf(kerr.InvalidRequest, "the request names this entity more than once")
		} else if err = checkEntity(entity); err == nil {
			err = d.alterQuota(entity, entry.Ops)
		}
		result := kmsg.AlterClientQuotasResponseEntry{ErrorCode: protocol.ErrorCode(err), ErrorMessage: protocol.ErrorMessage(err)}
		for _, part := range entry.Entity {
			result.Entity = append(result.Entity, kmsg.AlterClientQuotasResponseEntryEntity{Type: part.Type, Name: part.Name})
		}
		response.Entries = append(response.Entries, result)
	}
	if request.ValidateOnly {
		d.records = nil
	}
	return response
}

func entityOf(entry kmsg.AlterClientQuotasRequestEntry) map[string]*string {
	entity := make(map[string]*string, len(entry.Entity))
	for _, part := range entry.Entity {
		entity[part.Type] = part.Name
	}
	return entity
}

func checkEntity(entity map[string]*string) error {
	if len(entity) == 0 {
		return protocol.Errorf(kerr.InvalidRequest, "a quota needs a user, a client id or both")
	}
	for part, name := range entity {
		if part != metadata.UserEntity && part != metadata.ClientEntity {
			return protocol.Errorf(kerr.InvalidRequest, "quotas are by %s and %s; Klamm enforces none by %.40q", metadata.UserEntity, metadata.ClientEntity, part)
		}
		if name != nil && (*name == "" || len(*name) > math.MaxInt16) {
			return protocol.Errorf(kerr.InvalidRequest, "a %s has 1 to %d bytes, or is null for the default", part, math.MaxInt16)
		}
	}
	return nil
}

func (d *decision) alterQuota(entity map[string]*string, edits []kmsg.AlterClientQuotasRequestEntryOp) error {
	var old map[string]float64
	if quota := d.Image.Quota(entity); quota != nil {
		old = quota.Values
	}
	values, edited := make(map[string]float64), make(map[string]bool)
	maps.Copy(values, old)
	for _, edit := range edits {
		switch {
		case edited[edit.Key]:
			return protocol.Errorf(kerr.InvalidRequest, "the request names quota %.40q more than once", edit.Key)
		case edit.Remove:
			delete(values, edit.Key)
		case edit.Key != metadata.ProducerByteRate && edit.Key != metadata.ConsumerByteRate:
			return protocol.Errorf(kerr.InvalidRequest, "Klamm enforces %s and %s, and not %.40q", metadata.ProducerByteRate, metadata.ConsumerByteRate, edit.Key)
		case edit.Value < 1 || edit.Value > math.MaxInt64 || edit.Value != math.Trunc(edit.Value):
			return protocol.Errorf(kerr.InvalidRequest, "%s is a whole number of bytes a second, 1 or more", edit.Key)
		default:
			values[edit.Key] = edit.Value
		}
		edited[edit.Key] = true
	}
	if !maps.Equal(old, values) {
		d.emit(&metadata.QuotaRecord{Quota: metadata.Quota{Entity: entity, Values: values}})
	}
	return nil
}
