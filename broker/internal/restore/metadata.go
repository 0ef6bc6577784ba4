package restore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/newdir"
	"github.com/klamm/klamm/protocol"
)

// readMetadata returns the records that follow those of the topics. It takes from the backup only
// the kinds that a backup holds, and only values that a request could have set.
func (j *job) readMetadata() (records []metadata.Record, err error) {
	saved, err := metadata.Decode(j.backup.Metadata)
	if err != nil {
		return nil, err
	}
	if j.defaults, _, err = config.Load(config.Sources{}); err != nil {
		return nil, err
	}
	records = append(records, &metadata.ClusterVersionRecord{Version: metadata.NewestVersion})
	for _, topic := range j.backup.Topics {
		if err := controller.CheckNotReserved(topic.Name); err != nil {
			return nil, err
		}
		// The coordinators' topics grow without being told to.
		if topic.Replicated && !protocol.IsInternalTopic(topic.Name) {
			records = append(records, &metadata.TopicGrowthRecord{ID: topic.ID, Grows: true})
		}
	}
	j.topicSettings = map[string]map[string]string{}
	var shared map[string]string
	hasACLs := false
	for _, record := range saved {
		switch r := record.(type) {
		case *metadata.FeatureRecord:
			err = fitFeature(r)
		case *metadata.ConfigRecord:
			if j.fitSettings(r); r.Kind == kmsg.ConfigResourceTypeTopic {
				j.topicSettings[r.Name] = r.Values
			} else if r.Kind == kmsg.ConfigResourceTypeBroker && r.Name == "" {
				shared = r.Values
			}
		case *metadata.ACLRecord:
			hasACLs, err = true, controller.CheckACL(r.ACL)
		case *metadata.QuotaRecord:
			err = checkQuota(r.Quota)
		case *metadata.CredentialRecord:
			err = sasl.CheckCredentialName(r.User, r.Mechanism)
		default:
			err = fmt.Errorf("it has a record of type %T", record)
		}
		if err != nil {
			return nil, err
		}
	}
	if hasACLs {
		j.warn("the ACLs are enforced only if the broker is given authorizer.class.name, and users log in only on a listener with SASL")
	}
	j.defaults = j.defaults.WithDynamic(shared, nil)
	return append(records, saved...), nil
}

// fitFeature raises a level that this release no longer runs at.
func fitFeature(feature *metadata.FeatureRecord) error {
	supported := metadata.SupportedFeatures()
	at := slices.IndexFunc(supported, func(f metadata.FeatureRange) bool { return f.Name == feature.Name })
	if at < 0 || feature.Level > supported[at].Max {
		return fmt.Errorf("this release lacks level %d of feature %.60q; use a later one", feature.Level, feature.Name)
	}
	feature.Level = max(feature.Level, supported[at].Min)
	return nil
}

func (j *job) fitSettings(r *metadata.ConfigRecord) {
	var refused []string
	r.Values, refused = newdir.Acceptable(j.defaults, r.Kind, r.Name, r.Values)
	for _, key := range refused {
		j.report.LeftOut = append(j.report.LeftOut, fmt.Sprintf("setting %q of %s %q", key, strings.ToLower(r.Kind.String()), r.Name))
	}
}

func checkQuota(quota metadata.Quota) error {
	for key, value := range quota.Values {
		if err := controller.CheckQuota(quota.Entity, key, value); err != nil {
			return err
		}
	}
	return controller.CheckQuotaEntity(quota.Entity)
}
