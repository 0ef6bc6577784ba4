package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// writeMetadata makes one of each record of the Raft log, removals included. It
// is called for what the snapshot holds, and again for what follows it.
func (s *scribe) writeMetadata(era string) {
	doomed := era + "-deleted"
	s.createTopic(era, 2, map[string]*string{"max.message.bytes": new("12345")})
	s.createTopic(doomed, 1, map[string]*string{})
	s.produce(s.client, doomed, "k=v")
	must(s.admin.DeleteTopic(s.ctx, doomed))
	check(must(s.admin.UpdatePartitions(s.ctx, 3, era)).Error())

	for _, user := range []string{era, doomed} {
		acl := kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: era, ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
			Principal: "User:" + user, Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
		}
		checkCode(must((&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{acl}}).RequestWith(s.ctx, s.client)).Results[0].ErrorCode)
		for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
			credential := kadm.UpsertSCRAM{User: user, Mechanism: mechanism, Iterations: 4096, Password: user + "-secret"}
			check(must(s.admin.AlterUserSCRAMs(s.ctx, nil, []kadm.UpsertSCRAM{credential})).Error())
			if user == doomed {
				check(must(s.admin.AlterUserSCRAMs(s.ctx, []kadm.DeleteSCRAM{{User: user, Mechanism: mechanism}}, nil)).Error())
			}
		}
	}
	filter := kmsg.DeleteACLsRequestFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Principal: new("User:" + doomed), Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	checkCode(must((&kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{filter}}).RequestWith(s.ctx, s.client)).Results[0].ErrorCode)

	check(must(s.admin.AlterClientQuotas(s.ctx, []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: &era}, {Type: "client-id"}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1_000_000}},
	}}))[0].Err)

	s.configure(kmsg.ConfigResourceTypeGroupConfig, era, "consumer.session.timeout.ms", "50000")
	s.configure(kmsg.ConfigResourceTypeClientMetrics, era, "interval.ms", "1000")
	if era == "early" {
		s.configure(kmsg.ConfigResourceTypeBroker, "", "log.retention.ms", "-1")
	} else {
		s.configure(kmsg.ConfigResourceTypeBroker, "1", "max.connections", "777")
	}
}

func (s *scribe) createTopic(name string, partitions int32, settings map[string]*string) {
	must(s.admin.CreateTopic(s.ctx, partitions, 1, settings, name))
}

func (s *scribe) topicID(name string) [16]byte { return must(s.admin.ListTopics(s.ctx, name))[name].ID }

func (s *scribe) configure(kind kmsg.ConfigResourceType, name, key, value string) {
	request := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kind, ResourceName: name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
	}}}
	checkCode(must(request.RequestWith(s.ctx, s.client)).Resources[0].ErrorCode)
}

// lowerFeature takes a feature from its default of 2 to 1.
func (s *scribe) lowerFeature(name string) {
	const safeDowngrade = 2
	request := kmsg.NewPtrUpdateFeaturesRequest()
	request.FeatureUpdates = []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: name, MaxVersionLevel: 1, UpgradeType: safeDowngrade}}
	checkCode(must(request.RequestWith(s.ctx, s.client)).ErrorCode)
}

// forceSnapshot writes until Raft has taken one, and so dropped the early entries from its log.
func (s *scribe) forceSnapshot() {
	log, snapshotMagic := filepath.Join(s.broker.DataDirs()[0], "raft", "raft.wal"), []byte("KLMS")
	for i := 0; !bytes.Contains(must(os.ReadFile(log)), snapshotMagic); i++ {
		s.configure(kmsg.ConfigResourceTypeTopic, "early", "flush.messages", strconv.Itoa(1000+i%2))
	}
	s.configure(kmsg.ConfigResourceTypeTopic, "early", "flush.messages", "5")
}
