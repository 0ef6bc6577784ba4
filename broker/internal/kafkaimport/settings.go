package kafkaimport

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/newdir"
)

// carrySettings drops the dynamic settings that Klamm would refuse, and returns
// the records for the rest.
func (j *job) carrySettings() (records []metadata.Record) {
	topics := map[string]bool{}
	for _, p := range j.partitions {
		topics[p.Topic] = true
	}
	owners := slices.SortedFunc(maps.Keys(j.kafka.settings), func(a, b resource) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
	for _, owner := range owners {
		if owner.kind != kmsg.ConfigResourceTypeTopic || topics[owner.name] {
			j.kafka.settings[owner] = j.acceptable(owner, j.kafka.settings[owner])
			records = append(records, &metadata.ConfigRecord{Kind: owner.kind, Name: owner.name, Values: j.kafka.settings[owner]})
		}
	}
	return records
}

// acceptable returns the values that a resource may have. It names the others
// without their values, which may be passwords.
func (j *job) acceptable(owner resource, values map[string]string) map[string]string {
	kept, refused := newdir.Acceptable(j.defaults, owner.kind, owner.name, values)
	for _, key := range refused {
		j.leave("setting %q of %s %q", key, strings.ToLower(owner.kind.String()), owner.name)
		if key == "remote.storage.enable" {
			j.leave("the records of topic %q that are only in tiered storage", owner.name)
		}
	}
	return kept
}

// topicSettings returns a topic's settings under a broker that is given none of its own.
func (j *job) topicSettings(name string) config.TopicSettings {
	of := func(kind kmsg.ConfigResourceType, name string) map[string]string {
		return j.kafka.settings[resource{kind, name}]
	}
	broker := j.defaults.WithDynamic(of(kmsg.ConfigResourceTypeBroker, ""), of(kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(j.source.nodeID))))
	return broker.Topic(of(kmsg.ConfigResourceTypeTopic, name))
}

// carryAccess returns the records for ACLs, SCRAM credentials, delegation tokens and the quotas that Klamm enforces.
func (j *job) carryAccess() (records []metadata.Record) {
	for _, acl := range j.kafka.acls {
		records = append(records, &metadata.ACLRecord{ACL: acl})
	}
	for _, credential := range j.kafka.credentials {
		records = append(records, &metadata.CredentialRecord{Credential: credential})
	}
	for _, token := range j.kafka.tokens {
		records = append(records, &metadata.DelegationTokenRecord{DelegationToken: token})
	}
	if len(j.kafka.tokens) > 0 {
		j.warn("the delegation tokens (%d) work only if the broker is given Kafka's delegation.token.secret.key", len(j.kafka.tokens))
	}
	j.report.ACLs, j.report.Credentials = len(j.kafka.acls), len(j.kafka.credentials)
	if j.report.ACLs > 0 {
		j.warn("the ACLs are enforced only if the broker is given authorizer.class.name, as in Kafka")
	}
	for _, entity := range slices.Sorted(maps.Keys(j.kafka.quotas)) {
		quota := j.kafka.quotas[entity]
		for _, key := range slices.Sorted(maps.Keys(quota.Values)) {
			if controller.CheckQuotaEntity(quota.Entity) != nil || controller.CheckQuota(quota.Entity, key, quota.Values[key]) != nil {
				delete(quota.Values, key)
				j.leave("quota %q of %s", key, describeEntity(quota.Entity))
			}
		}
		if len(quota.Values) > 0 {
			records = append(records, &metadata.QuotaRecord{Quota: quota})
			j.report.Quotas += len(quota.Values)
		}
	}
	return records
}

func describeEntity(entity map[string]*string) string {
	var parts []string
	for _, part := range slices.Sorted(maps.Keys(entity)) {
		if name := entity[part]; name != nil {
			parts = append(parts, part+" "+strconv.Quote(*name))
		} else {
			parts = append(parts, "the default "+part)
		}
	}
	return strings.Join(parts, " and ")
}
