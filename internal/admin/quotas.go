package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The types of entity that can have a quota.
const (
	UserEntity   = "user"
	ClientEntity = "client-id"
	IPEntity     = "ip"
)

// QuotaFilter selects the quotas of an entity, each of whose parts is a name or, with none, the default.
func QuotaFilter(entity kadm.ClientQuotaEntity) (filter []kadm.DescribeClientQuotaComponent) {
	for _, part := range entity {
		match := kmsg.QuotasMatchTypeExact
		if part.Name == nil {
			match = kmsg.QuotasMatchTypeDefault
		}
		filter = append(filter, kadm.DescribeClientQuotaComponent{Type: part.Type, MatchName: part.Name, MatchType: match})
	}
	return filter
}

// Quotas returns the quotas that a filter selects, sorted, with a user before its client id.
// If strict is set, entities with more parts than the filter are left out.
func Quotas(ctx context.Context, client *kadm.Client, strict bool, filter []kadm.DescribeClientQuotaComponent) (kadm.DescribedClientQuotas, error) {
	quotas, err := client.DescribeClientQuotas(ctx, strict, filter)
	for _, quota := range quotas {
		slices.SortFunc(quota.Entity, func(a, b kadm.ClientQuotaEntityComponent) int { return cmp.Compare(b.Type, a.Type) })
		slices.SortFunc(quota.Values, func(a, b kadm.ClientQuotaValue) int { return cmp.Compare(a.Key, b.Key) })
	}
	slices.SortFunc(quotas, func(a, b kadm.DescribedClientQuota) int { return cmp.Compare(a.Entity.String(), b.Entity.String()) })
	return quotas, err
}

// QuotasOf returns the quotas that are set on exactly this entity.
func QuotasOf(ctx context.Context, client *kadm.Client, entity kadm.ClientQuotaEntity) (kadm.ClientQuotaValues, error) {
	quotas, err := Quotas(ctx, client, true, QuotaFilter(entity))
	if len(quotas) == 0 {
		return nil, err
	}
	return quotas[0].Values, err
}

// AlterQuotas makes all of the changes to an entity, or none.
func AlterQuotas(ctx context.Context, client *kadm.Client, entity kadm.ClientQuotaEntity, changes []kadm.AlterClientQuotaOp) error {
	results, err := client.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{Entity: entity, Ops: changes}})
	for _, result := range results {
		err = errors.Join(err, Explained(result.Err, result.ErrMessage))
	}
	return err
}
