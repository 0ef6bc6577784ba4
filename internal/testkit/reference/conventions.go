package reference

import "github.com/twmb/franz-go/pkg/kmsg"

// usualValues is what a field holds unless a step says otherwise, by the field's
// name alone or with its API's. Timeouts are long, so that none passes by chance.
var usualValues = map[string]string{
	"Acks":                                "-1",
	"BatchSize":                           "500",
	"ClientSoftwareName":                  "reference",
	"ClientSoftwareVersion":               "1",
	"Group":                               "$g",
	"GroupID":                             "$g",
	"JoinGroup.ProtocolType":              "consumer",
	"JoinGroup.RebalanceTimeoutMillis":    "120000",
	"MaxBytes":                            "10000000",
	"MaxRecords":                          "500",
	"NumPartitions":                       "1",
	"PartitionMaxBytes":                   "10000000",
	"ReplicaID":                           "-1",
	"ReplicationFactor":                   "1",
	"SessionTimeoutMillis":                "120000",
	"StreamsGroupHeartbeat.NumPartitions": "0",
	"StreamsGroupHeartbeat.ReplicationFactor": "0",
	"TimeoutMillis":            "60000",
	"TransactionTimeoutMillis": "120000",
}

// fillBatchedForm serves the APIs whose later versions ask about several things
// where the earlier ones ask about one: a step writes the earlier form, and every
// version sends the same question.
func fillBatchedForm(request kmsg.Request, names *names) {
	switch r := request.(type) {
	case *kmsg.FindCoordinatorRequest:
		if r.CoordinatorKeys == nil {
			r.CoordinatorKeys = []string{r.CoordinatorKey}
		}
	case *kmsg.LeaveGroupRequest:
		if r.Members == nil {
			r.Members = []kmsg.LeaveGroupRequestMember{{MemberID: r.MemberID}}
		}
	case *kmsg.DeleteTopicsRequest:
		for _, name := range r.TopicNames {
			r.Topics = append(r.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
		}
	case *kmsg.OffsetFetchRequest:
		if r.Groups != nil {
			return
		}
		group := kmsg.NewOffsetFetchRequestGroup()
		group.Group = r.Group
		if r.Topics != nil {
			group.Topics = []kmsg.OffsetFetchRequestGroupTopic{}
		}
		for _, topic := range r.Topics {
			group.Topics = append(group.Topics, kmsg.OffsetFetchRequestGroupTopic{
				Topic: topic.Topic, TopicID: names.topicID(topic.Topic), Partitions: topic.Partitions,
			})
		}
		r.Groups = append(r.Groups, group)
	case *kmsg.AddPartitionsToTxnRequest:
		if r.Transactions == nil {
			r.Transactions = append(r.Transactions, kmsg.NewAddPartitionsToTxnRequestTransaction())
		}
		first := &r.Transactions[0]
		first.TransactionalID, first.ProducerID, first.ProducerEpoch = r.TransactionalID, r.ProducerID, r.ProducerEpoch
		for _, topic := range r.Topics {
			first.Topics = append(first.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(topic))
		}
	}
}
