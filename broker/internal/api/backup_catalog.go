package api

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// backupCatalog returns all the metadata that a backup holds, or refuses: it never filters by the client's rights.
func (c *call) backupCatalog() (catalog wire.Catalog, err error) {
	image, err := c.latestImage()
	if err != nil {
		return catalog, err
	}
	catalog = wire.Catalog{ClusterID: image.ClusterID(), NextProducerID: image.NextProducerID()}
	settings := c.Settings()
	records := accessRecords(image)
	for _, feature := range metadata.SupportedFeatures() {
		records = append(records, &metadata.FeatureRecord{Name: feature.Name, Level: image.Feature(feature.Name)})
	}
	clusterWide := image.Configs(kmsg.ConfigResourceTypeBroker, "")
	inherited, err := inheritedCleanup(settings, clusterWide)
	if err != nil {
		return catalog, err
	}
	for topic := range image.Topics() {
		values := image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name)
		catalog.Topics = append(catalog.Topics, catalogTopic(topic, settings.Topic(values)))
		if m := topic.Mirroring; m != nil && (m.State == metadata.Copying || m.State == metadata.Paused) {
			catalog.Copying++
		}
		if !protocol.IsInternalTopic(topic.Name) {
			if err := c.checkBackupRights(kerr.TopicAuthorizationFailed, kmsg.ACLResourceTypeTopic, topic.Name, kmsg.ACLOperationRead, kmsg.ACLOperationDescribeConfigs); err != nil {
				return catalog, err
			}
			own := values
			values = maps.Clone(inherited)
			maps.Copy(values, own)
		}
		if len(values) > 0 {
			records = append(records, &metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: topic.Name, Values: values})
		}
	}
	for _, kind := range []kmsg.ConfigResourceType{kmsg.ConfigResourceTypeGroupConfig, kmsg.ConfigResourceTypeClientMetrics} {
		for name := range image.ConfigResources(kind) {
			if kind == kmsg.ConfigResourceTypeGroupConfig {
				if err := c.checkBackupRights(kerr.GroupAuthorizationFailed, kmsg.ACLResourceTypeGroup, name, kmsg.ACLOperationDescribeConfigs); err != nil {
					return catalog, err
				}
			}
			records = append(records, &metadata.ConfigRecord{Kind: kind, Name: name, Values: image.Configs(kind, name)})
		}
	}
	// No API shows a sensitive setting to anyone, and a backup is no exception.
	shared := &metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeBroker, Values: map[string]string{}}
	for _, entry := range settings.WithDynamic(clusterWide, nil).DescribeClusterWide() {
		if entry.Sensitive {
			catalog.LeftOut = append(catalog.LeftOut, fmt.Sprintf("the sensitive setting %q of all brokers", entry.Name))
		} else {
			shared.Values[entry.Name] = *entry.Value
		}
	}
	catalog.Metadata, catalog.LeftOut = metadata.Encode(append(records, shared)), append(catalog.LeftOut, leftOutOfBackup(image)...)
	return catalog, nil
}

func catalogTopic(topic *metadata.Topic, settings config.TopicSettings) wire.Topic {
	listed := wire.Topic{
		Name: topic.Name, ID: topic.ID, Replicated: topic.Grows,
		Compacted:         slices.Contains(setting.TopicCleanupPolicy.Get(settings), "compact"),
		DeleteRetentionMs: setting.TopicDeleteRetentionMs.Get(settings),
	}
	for _, partition := range topic.Partitions {
		listed.Leaders = append(listed.Leaders, partition.Leader)
		listed.Replicated = listed.Replicated || len(partition.Replicas)-len(partition.Adding) > 1
	}
	return listed
}

// inheritedCleanup returns the settings that decide which records are deleted, where topics inherit them from
// this broker's own settings. A restored broker lacks those, and would otherwise delete by Klamm's defaults.
func inheritedCleanup(settings *config.Settings, clusterWide map[string]string) (map[string]string, error) {
	defaults, _, err := config.Load(config.Sources{})
	if err != nil {
		return nil, err
	}
	here, restored := settings.Topic(nil), defaults.WithDynamic(clusterWide, nil).Topic(nil)
	inherited := map[string]string{}
	for _, key := range []setting.Ref[setting.Topic]{
		setting.TopicCleanupPolicy.Ref, setting.TopicRetentionMs.Ref, setting.TopicRetentionBytes.Ref, setting.TopicDeleteRetentionMs.Ref, setting.TopicMinCompactionLagMs.Ref,
	} {
		value, _ := here.Lookup(key)
		if otherwise, _ := restored.Lookup(key); value != otherwise {
			inherited[key.Name] = value
		}
	}
	return inherited, nil
}

func accessRecords(image *metadata.Image) (records []metadata.Record) {
	for acl := range image.ACLs() {
		records = append(records, &metadata.ACLRecord{ACL: acl})
	}
	for credential := range image.Credentials() {
		records = append(records, &metadata.CredentialRecord{Credential: *credential})
	}
	for quota := range image.Quotas() {
		records = append(records, &metadata.QuotaRecord{Quota: *quota})
	}
	return records
}

func leftOutOfBackup(image *metadata.Image) (things []string) {
	for broker := range image.ConfigResources(kmsg.ConfigResourceTypeBroker) {
		if broker != "" {
			things = append(things, "the settings of broker "+broker+" alone")
		}
	}
	if tokens := len(slices.Collect(image.DelegationTokens())); tokens > 0 {
		things = append(things, fmt.Sprintf("delegation tokens (%d)", tokens))
	}
	for mirror := range image.Mirrors() {
		things = append(things, fmt.Sprintf("mirror %q, whose topics restore as ordinary ones", mirror.Name))
	}
	return things
}
