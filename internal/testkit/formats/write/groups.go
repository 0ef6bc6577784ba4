package main

import (
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The members here are bare requests, so that they never leave.

func (s *scribe) commit(group, member string, generation int32, offset int64) {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = group, member, generation
	request.Topics = []kmsg.OffsetCommitRequestTopic{{
		Topic: "orders", TopicID: s.topicID("orders"),
		Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: 0, Metadata: new("note of " + group)}},
	}}
	checkCode(must(request.RequestWith(s.ctx, s.client)).Topics[0].Partitions[0].ErrorCode)
}

func (s *scribe) writeClassicGroup() {
	s.commit("memberless", "", -1, 2)
	s.commit("deleted", "", -1, 2)
	must(s.admin.DeleteGroup(s.ctx, "deleted"))

	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}}
	joined := must((&kmsg.JoinGroupRequest{
		Group: "classic", InstanceID: new("static"), SessionTimeoutMillis: 1_800_000, RebalanceTimeoutMillis: 60_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}).RequestWith(s.ctx, s.client))
	checkCode(joined.ErrorCode)
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "orders", Partitions: []int32{0, 1}}}}
	checkCode(must((&kmsg.SyncGroupRequest{
		Group: "classic", Generation: joined.Generation, MemberID: joined.MemberID, InstanceID: new("static"), ProtocolType: new("consumer"), Protocol: new("range"),
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment.AppendTo(nil)}},
	}).RequestWith(s.ctx, s.client)).ErrorCode)
	s.commit("classic", joined.MemberID, joined.Generation, 3)
}

func (s *scribe) writeConsumerGroup() {
	heartbeat := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	heartbeat.Group, heartbeat.MemberID, heartbeat.RackID, heartbeat.RebalanceTimeoutMillis = "consumer", "member", new("rack"), 60_000
	heartbeat.SubscribedTopicNames, heartbeat.SubscribedTopicRegex = []string{"orders"}, new("retr.*")
	heartbeat.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	s.await(func() bool {
		response := must(heartbeat.RequestWith(s.ctx, s.client))
		checkCode(response.ErrorCode)
		heartbeat.MemberEpoch = response.MemberEpoch
		return response.Assignment != nil && len(response.Assignment.Topics) == 2
	})
	s.commit("consumer", "member", heartbeat.MemberEpoch, 4)
}

// writeShareGroup accepts offsets 0 and 2, releases 1, rejects 3 and never sees 4.
func (s *scribe) writeShareGroup() {
	const accept, release, reject = 1, 2, 3
	s.createTopic("jobs", 1, nil)
	s.produce(s.client, "jobs", "0=a", "1=b", "2=c", "3=d")
	var start kadm.Offsets
	start.AddOffset("jobs", 0, 0, -1)
	must(s.admin.AlterShareGroupOffsets(s.ctx, "share", start))

	heartbeat := &kmsg.ShareGroupHeartbeatRequest{GroupID: "share", MemberID: "member", SubscribedTopicNames: []string{"jobs"}}
	s.await(func() bool {
		response := must(heartbeat.RequestWith(s.ctx, s.client))
		checkCode(response.ErrorCode)
		heartbeat.MemberEpoch = response.MemberEpoch
		return response.Assignment != nil && len(response.Assignment.TopicPartitions) == 1
	})

	leader, topicID := s.client.Broker(1), s.topicID("jobs")
	fetched := must((&kmsg.ShareFetchRequest{
		GroupID: new("share"), MemberID: new("member"), MaxWaitMillis: 10_000, MinBytes: 1, MaxBytes: 1 << 20, MaxRecords: 10,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: topicID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}).RequestWith(s.ctx, leader))
	checkCode(fetched.ErrorCode)
	acknowledged := must((&kmsg.ShareAcknowledgeRequest{
		GroupID: new("share"), MemberID: new("member"), ShareSessionEpoch: 1,
		Topics: []kmsg.ShareAcknowledgeRequestTopic{{TopicID: topicID, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{
			AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{{LastOffset: 3, AcknowledgeTypes: []int8{accept, release, accept, reject}}},
		}}}},
	}).RequestWith(s.ctx, leader))
	checkCode(acknowledged.ErrorCode)
	checkCode(acknowledged.Topics[0].Partitions[0].ErrorCode)
	s.produce(s.client, "jobs", "4=e")
}
