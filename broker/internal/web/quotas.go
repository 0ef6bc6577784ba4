package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
)

func init() {
	enter("GET /api/v1/quotas", (*visit).listQuotas)
	enter("POST /api/v1/quotas", (*visit).changeQuotas)
}

type quotaList struct {
	Quotas []admin.QuotaSummary `json:"quotas"`
}

type quotaChange struct {
	// Entity has null for a default.
	Entity map[string]*string `json:"entity"`
	// Each of Quotas is a number, text such as 10MB, or null to remove it.
	Quotas map[string]json.RawMessage `json:"quotas"`
}

func (v *visit) listQuotas() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationDescribeConfigs); err != nil {
		return nil, err
	}
	var list quotaList
	return &list, v.administer(func(client *kgo.Client) error {
		quotas, err := admin.Quotas(v, kadm.NewClient(client), false, nil)
		list.Quotas = admin.SummarizeQuotas(quotas...)
		return err
	})
}

// changeQuotas makes all of the changes or none, and answers with the quotas that it has set.
func (v *visit) changeQuotas() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationAlterConfigs); err != nil {
		return nil, err
	}
	var body quotaChange
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	var set kadm.DescribedClientQuota
	for _, kind := range slices.Sorted(maps.Keys(body.Entity)) {
		set.Entity = append(set.Entity, kadm.ClientQuotaEntityComponent{Type: kind, Name: body.Entity[kind]})
	}
	if err := admin.CheckEntity(set.Entity); err != nil {
		return nil, badRequest(err)
	}
	if len(body.Quotas) == 0 {
		return nil, errorf(http.StatusBadRequest, "give at least one quota")
	}
	var changes []kadm.AlterClientQuotaOp
	for _, key := range slices.Sorted(maps.Keys(body.Quotas)) {
		change := kadm.AlterClientQuotaOp{Key: key, Remove: string(body.Quotas[key]) == "null"}
		if !change.Remove {
			var err error
			if change.Value, err = parseQuota(key, body.Quotas[key]); err != nil {
				return nil, errorf(http.StatusBadRequest, "%.100s: %.100s %v", key, body.Quotas[key], err)
			}
			set.Values = append(set.Values, kadm.ClientQuotaValue{Key: key, Value: change.Value})
		}
		changes = append(changes, change)
	}
	return admin.SummarizeQuotas(set)[0], v.administer(func(client *kgo.Client) error {
		return admin.AlterQuotas(v, kadm.NewClient(client), set.Entity, changes)
	})
}

// parseQuota leaves it to the controller to judge a number.
func parseQuota(key string, value json.RawMessage) (rate float64, err error) {
	if json.Unmarshal(value, &rate) == nil {
		return rate, nil
	}
	var text string
	_ = json.Unmarshal(value, &text) // what is not text stays empty, which is no rate
	return admin.ParseRate(key, strings.TrimSpace(text))
}
