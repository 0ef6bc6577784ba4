package api

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// DescribeClientQuotas lists the quotas whose entities fit a filter. Its versions differ only in encoding.
func init() {
	enter(row{
		key: kmsg.DescribeClientQuotas, maxVersion: 1,
		access: onCluster(kmsg.ACLOperationDescribeConfigs), serve: with((*call).describeClientQuotas, refuseDescribeClientQuotas),
	})
}

func (c *call) describeClientQuotas(request *kmsg.DescribeClientQuotasRequest) kmsg.Response {
	if err := checkQuotaFilter(request.Components); err != nil {
		c.refused(err)
		return refuseDescribeClientQuotas(request, err)
	}
	response := kmsg.NewPtrDescribeClientQuotasResponse()
	// A null list stands for an error.
	response.ErrorMessage, response.Entries = new(""), []kmsg.DescribeClientQuotasResponseEntry{}
	for quota := range c.image.Quotas() {
		if !fitsQuotaFilter(quota.Entity, request) {
			continue
		}
		var entry kmsg.DescribeClientQuotasResponseEntry
		for _, part := range slices.Sorted(maps.Keys(quota.Entity)) {
			entry.Entity = append(entry.Entity, kmsg.DescribeClientQuotasResponseEntryEntity{Type: part, Name: quota.Entity[part]})
		}
		for _, key := range slices.Sorted(maps.Keys(quota.Values)) {
			entry.Values = append(entry.Values, kmsg.DescribeClientQuotasResponseEntryValue{Key: key, Value: quota.Values[key]})
		}
		response.Entries = append(response.Entries, entry)
	}
	return response
}

func checkQuotaFilter(components []kmsg.DescribeClientQuotasRequestComponent) error {
	named := make(map[string]bool)
	for _, component := range components {
		part := component.EntityType
		switch {
		case part == "" || named[part]:
			return protocol.Errorf(kerr.InvalidRequest, "each part of a filter needs an entity type of its own")
		case part != metadata.UserEntity && part != metadata.ClientEntity && part != metadata.IPEntity:
			return protocol.Errorf(kerr.UnsupportedVersion, "%.40q is not an entity type", part)
		case component.MatchType < kmsg.QuotasMatchTypeExact || component.MatchType > kmsg.QuotasMatchTypeAny:
			return protocol.Errorf(kerr.InvalidRequest, "match type %d is unknown", component.MatchType)
		case (component.MatchType == kmsg.QuotasMatchTypeExact) != (component.Match != nil):
			return protocol.Errorf(kerr.InvalidRequest, "an exact match needs a name, and no other takes one")
		}
		named[part] = true
	}
	if named[metadata.IPEntity] && len(named) > 1 {
		return protocol.Errorf(kerr.InvalidRequest, "no entity has both an address and a user or client id")
	}
	return nil
}

func fitsQuotaFilter(entity map[string]*string, filter *kmsg.DescribeClientQuotasRequest) bool {
	for _, component := range filter.Components {
		switch name, present := entity[component.EntityType]; {
		case !present,
			component.MatchType == kmsg.QuotasMatchTypeDefault && name != nil,
			component.MatchType == kmsg.QuotasMatchTypeExact && (name == nil || *name != *component.Match):
			return false
		}
	}
	return !filter.Strict || len(entity) == len(filter.Components)
}

func refuseDescribeClientQuotas(_ *kmsg.DescribeClientQuotasRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeClientQuotasResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), messageUnlessDenied(err)
	return response
}
