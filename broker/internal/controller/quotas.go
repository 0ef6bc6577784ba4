package controller

import (
	"errors"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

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
		} else if err = CheckQuotaEntity(entity); err == nil {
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

// CheckQuotaEntity says whether an entity can have quotas.
func CheckQuotaEntity(entity map[string]*string) error {
	if len(entity) == 0 {
		return protocol.Errorf(kerr.InvalidRequest, "a quota needs a user, a client id, both, or an IP address")
	}
	for part, name := range entity {
		if part != metadata.UserEntity && part != metadata.ClientEntity && part != metadata.IPEntity {
			return protocol.Errorf(kerr.InvalidRequest, "quotas are by %s, %s and %s, and not by %.40q", metadata.UserEntity, metadata.ClientEntity, metadata.IPEntity, part)
		}
		if name != nil && (*name == "" || len(*name) > math.MaxInt16) {
			return protocol.Errorf(kerr.InvalidRequest, "a %s has 1 to %d bytes, or is null for the default", part, math.MaxInt16)
		}
	}
	name, byAddress := entity[metadata.IPEntity]
	if byAddress && len(entity) > 1 {
		return protocol.Errorf(kerr.InvalidRequest, "a quota by IP address has no user or client id")
	}
	if name != nil {
		if _, err := netip.ParseAddr(*name); err != nil {
			return protocol.Errorf(kerr.InvalidRequest, "%.60q is not an IP address; for a host, give each of its addresses a quota", *name)
		}
	}
	return nil
}

// CheckQuota says whether an entity can have a quota of this value.
func CheckQuota(entity map[string]*string, key string, value float64) error {
	keys := []string{metadata.ProducerByteRate, metadata.ConsumerByteRate, metadata.RequestPercentage, metadata.ControllerMutationRate}
	most := float64(math.MaxInt64)
	if _, byAddress := entity[metadata.IPEntity]; byAddress {
		keys, most = []string{metadata.ConnectionCreationRate}, math.MaxInt32
	}
	switch {
	case !slices.Contains(keys, key):
		return protocol.Errorf(kerr.InvalidRequest, "%.40q is not a quota of this entity, which can have %s", key, strings.Join(keys, ", "))
	case key == metadata.RequestPercentage || key == metadata.ControllerMutationRate:
		if value <= 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return protocol.Errorf(kerr.InvalidRequest, "%s is a number above 0", key)
		}
	case value < 1 || value > most || value != math.Trunc(value):
		return protocol.Errorf(kerr.InvalidRequest, "%s is a whole number from 1 to %.0f", key, most)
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
		default:
			if err := CheckQuota(entity, edit.Key, edit.Value); err != nil {
				return err
			}
			values[edit.Key] = edit.Value
		}
		edited[edit.Key] = true
	}
	if !maps.Equal(old, values) {
		d.emit(&metadata.QuotaRecord{Quota: metadata.Quota{Entity: entity, Values: values}})
	}
	return nil
}

// charge counts partitions that are about to be created or deleted against the client's quota, which may forbid that.
func (d *decision) charge(topic string, partitions int) error {
	if d.Charge == nil || protocol.IsInternalTopic(topic) {
		return nil
	}
	return d.Charge(partitions)
}

// mutationMessage explains every refusal but that of the quota, for which Kafka sends only the throttle time.
func mutationMessage(err error) *string {
	if errors.Is(err, kerr.ThrottlingQuotaExceeded) {
		return nil
	}
	return protocol.ErrorMessage(err)
}
