package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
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

// IsByteRate reports whether a quota is in bytes a second.
func IsByteRate(key string) bool { return strings.HasSuffix(key, "_byte_rate") }

// ParseRate reads a quota as people write it, such as 10MB or 50%. Its errors continue a sentence.
func ParseRate(key, text string) (float64, error) {
	text = strings.TrimSuffix(text, "/s")
	if !IsByteRate(key) {
		rate, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		if err != nil || !(rate > 0) || math.IsInf(rate, 0) {
			return 0, errors.New("is not a number above 0")
		}
		return rate, nil
	}
	// ParseBytes drops commas, which would make 15MB of 1,5MB.
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || strings.Contains(text, ",") {
		return 0, errors.New("is not a size above 0, such as 500000, 1.5MB or 512KiB")
	}
	return float64(bytes), nil
}

// ErrWildcardEntity is wrapped by the error for an entity that is called *.
var ErrWildcardEntity = errors.New("would be one whose name is *; the default stands for all")

// CheckEntity refuses names that a broker would store, and that no client has.
func CheckEntity(entity kadm.ClientQuotaEntity) error {
	for _, part := range entity {
		switch {
		case part.Name == nil:
		case *part.Name == "*":
			return fmt.Errorf("%s * %w", part.Type, ErrWildcardEntity)
		case part.Type == UserEntity && strings.HasPrefix(*part.Name, "User:"):
			return fmt.Errorf("%.200s: a quota names a user without the prefix \"User:\"", *part.Name)
		}
	}
	return nil
}

// QuotaSummary is an entity's quotas as the commands and the HTTP API show them.
type QuotaSummary struct {
	// Entity has null for a default.
	Entity map[string]*string `json:"entity"`
	Quotas map[string]float64 `json:"quotas"`
}

// SummarizeQuotas returns a list that is not nil.
func SummarizeQuotas(quotas ...kadm.DescribedClientQuota) []QuotaSummary {
	summaries := []QuotaSummary{}
	for _, quota := range quotas {
		summary := QuotaSummary{map[string]*string{}, map[string]float64{}}
		for _, part := range quota.Entity {
			summary.Entity[part.Type] = part.Name
		}
		for _, v := range quota.Values {
			summary.Quotas[v.Key] = v.Value
		}
		summaries = append(summaries, summary)
	}
	return summaries
}
