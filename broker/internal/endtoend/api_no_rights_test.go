package endtoend

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// withoutRights has the error that each API gives a user whom no ACL allows
// anything. Nil means that the API answers, and leaves out what it may not show.
var withoutRights = map[kmsg.Key]*kerr.Error{
	kmsg.ApiVersions:      nil,
	kmsg.DescribeCluster:  nil,
	kmsg.ListGroups:       nil,
	kmsg.ListTransactions: nil,
	kmsg.SASLHandshake:    kerr.IllegalSaslState,
	kmsg.SASLAuthenticate: kerr.IllegalSaslState,

	// Anyone may have tokens of its own. These requests name no renewer's type and no token.
	kmsg.CreateDelegationToken:   kerr.InvalidPrincipalType,
	kmsg.RenewDelegationToken:    kerr.DelegationTokenNotFound,
	kmsg.ExpireDelegationToken:   kerr.DelegationTokenNotFound,
	kmsg.DescribeDelegationToken: nil,

	kmsg.AlterConfigs:            kerr.TopicAuthorizationFailed,
	kmsg.CreatePartitions:        kerr.TopicAuthorizationFailed,
	kmsg.CreateTopics:            kerr.TopicAuthorizationFailed,
	kmsg.DeleteRecords:           kerr.TopicAuthorizationFailed,
	kmsg.DeleteTopics:            kerr.TopicAuthorizationFailed,
	kmsg.DescribeConfigs:         kerr.TopicAuthorizationFailed,
	kmsg.DescribeProducers:       kerr.TopicAuthorizationFailed,
	kmsg.DescribeTopicPartitions: kerr.TopicAuthorizationFailed,
	kmsg.Fetch:                   kerr.TopicAuthorizationFailed,
	kmsg.IncrementalAlterConfigs: kerr.TopicAuthorizationFailed,
	kmsg.ListOffsets:             kerr.TopicAuthorizationFailed,
	kmsg.Metadata:                kerr.TopicAuthorizationFailed,
	kmsg.OffsetForLeaderEpoch:    kerr.TopicAuthorizationFailed,
	kmsg.Produce:                 kerr.TopicAuthorizationFailed,

	kmsg.AlterShareGroupOffsets:    kerr.GroupAuthorizationFailed,
	kmsg.ConsumerGroupDescribe:     kerr.GroupAuthorizationFailed,
	kmsg.ConsumerGroupHeartbeat:    kerr.GroupAuthorizationFailed,
	kmsg.DeleteGroups:              kerr.GroupAuthorizationFailed,
	kmsg.DeleteShareGroupOffsets:   kerr.GroupAuthorizationFailed,
	kmsg.DescribeGroups:            kerr.GroupAuthorizationFailed,
	kmsg.DescribeShareGroupOffsets: kerr.GroupAuthorizationFailed,
	kmsg.FindCoordinator:           kerr.GroupAuthorizationFailed,
	kmsg.Heartbeat:                 kerr.GroupAuthorizationFailed,
	kmsg.JoinGroup:                 kerr.GroupAuthorizationFailed,
	kmsg.LeaveGroup:                kerr.GroupAuthorizationFailed,
	kmsg.OffsetCommit:              kerr.GroupAuthorizationFailed,
	kmsg.OffsetDelete:              kerr.GroupAuthorizationFailed,
	kmsg.OffsetFetch:               kerr.GroupAuthorizationFailed,
	kmsg.ShareAcknowledge:          kerr.GroupAuthorizationFailed,
	kmsg.ShareFetch:                kerr.GroupAuthorizationFailed,
	kmsg.ShareGroupDescribe:        kerr.GroupAuthorizationFailed,
	kmsg.ShareGroupHeartbeat:       kerr.GroupAuthorizationFailed,
	kmsg.StreamsGroupDescribe:      kerr.GroupAuthorizationFailed,
	kmsg.StreamsGroupHeartbeat:     kerr.GroupAuthorizationFailed,
	kmsg.SyncGroup:                 kerr.GroupAuthorizationFailed,

	kmsg.StreamsGroupTopologyDescriptionUpdate: kerr.GroupAuthorizationFailed,

	kmsg.AddOffsetsToTxn:      kerr.TransactionalIDAuthorizationFailed,
	kmsg.AddPartitionsToTxn:   kerr.TransactionalIDAuthorizationFailed,
	kmsg.DescribeTransactions: kerr.TransactionalIDAuthorizationFailed,
	kmsg.EndTxn:               kerr.TransactionalIDAuthorizationFailed,
	kmsg.InitProducerID:       kerr.TransactionalIDAuthorizationFailed,
	kmsg.TxnOffsetCommit:      kerr.TransactionalIDAuthorizationFailed,

	kmsg.AddRaftVoter:                 kerr.ClusterAuthorizationFailed,
	kmsg.AlterClientQuotas:            kerr.ClusterAuthorizationFailed,
	kmsg.AlterPartitionAssignments:    kerr.ClusterAuthorizationFailed,
	kmsg.AlterReplicaLogDirs:          kerr.ClusterAuthorizationFailed,
	kmsg.AlterUserSCRAMCredentials:    kerr.ClusterAuthorizationFailed,
	kmsg.CreateACLs:                   kerr.ClusterAuthorizationFailed,
	kmsg.DeleteACLs:                   kerr.ClusterAuthorizationFailed,
	kmsg.DeleteShareGroupState:        kerr.ClusterAuthorizationFailed,
	kmsg.DescribeACLs:                 kerr.ClusterAuthorizationFailed,
	kmsg.DescribeClientQuotas:         kerr.ClusterAuthorizationFailed,
	kmsg.DescribeLogDirs:              kerr.ClusterAuthorizationFailed,
	kmsg.DescribeQuorum:               kerr.ClusterAuthorizationFailed,
	kmsg.DescribeUserSCRAMCredentials: kerr.ClusterAuthorizationFailed,
	kmsg.ElectLeaders:                 kerr.ClusterAuthorizationFailed,
	kmsg.InitializeShareGroupState:    kerr.ClusterAuthorizationFailed,
	kmsg.ListConfigResources:          kerr.ClusterAuthorizationFailed,
	kmsg.ListPartitionReassignments:   kerr.ClusterAuthorizationFailed,
	kmsg.ReadShareGroupState:          kerr.ClusterAuthorizationFailed,
	kmsg.ReadShareGroupStateSummary:   kerr.ClusterAuthorizationFailed,
	kmsg.RemoveRaftVoter:              kerr.ClusterAuthorizationFailed,
	kmsg.UnregisterController:         kerr.ClusterAuthorizationFailed,
	kmsg.UnregisterBroker:             kerr.ClusterAuthorizationFailed,
	kmsg.UpdateFeatures:               kerr.ClusterAuthorizationFailed,
	kmsg.WriteShareGroupState:         kerr.ClusterAuthorizationFailed,
	kmsg.WriteTxnMarkers:              kerr.ClusterAuthorizationFailed,
}

func TestUserWithNoRightsReadsChangesAndLearnsNothing(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	before := v.inventory()
	for _, api := range v.apis() {
		key := kmsg.Key(api.ApiKey)
		t.Run(key.Name(), func(t *testing.T) {
			want, listed := withoutRights[key]
			require.True(t, listed, "add this API to withoutRights, with Kafka's answer")
			for version := lowestServed(api); version <= api.MaxVersion; version++ {
				stranger, request := v.logIn(t, "mallory"), v.aimedAtSecrets(key)
				if key == kmsg.AddPartitionsToTxn && version >= 4 {
					want = kerr.ClusterAuthorizationFailed
				}
				response := wiretest.Ask[kmsg.Response](t, stranger, version, request)
				v.requireNoSecrets(t, request, response)
				switch {
				case want == nil, key == kmsg.DescribeLogDirs && version < 3:
					require.Empty(t, errorsInReply(response), "v%d", version)
				default:
					require.Equal(t, []int16{want.Code}, errorsInReply(response), "v%d: %+v", version, response)
				}
			}
		})
	}
	require.Equal(t, before, v.inventory())
}

func TestAskingForEverythingOrPosingAsABrokerRevealsNothing(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	stranger := v.logIn(t, "mallory")
	fetch := v.aimedAtSecrets(kmsg.Fetch).(*kmsg.FetchRequest)
	fetch.ReplicaID, fetch.ReplicaState.ID = 1, 1
	everyOffset := v.aimedAtSecrets(kmsg.OffsetFetch).(*kmsg.OffsetFetchRequest)
	everyOffset.Groups[0].Topics = nil
	for _, request := range []kmsg.Request{
		fetch, everyOffset, kmsg.NewPtrMetadataRequest(), kmsg.NewPtrDescribeTopicPartitionsRequest(),
		kmsg.NewPtrDescribeDelegationTokenRequest(), kmsg.NewPtrListGroupsRequest(), kmsg.NewPtrListTransactionsRequest(), kmsg.NewPtrDescribeLogDirsRequest(),
		&kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: v.topicID}}},
		&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}}},
	} {
		v.requireNoSecrets(t, request, wiretest.Ask[kmsg.Response](t, stranger, request.MaxVersion(), request))
	}
	idempotent := wiretest.Ask[*kmsg.InitProducerIDResponse](t, stranger, 4, kmsg.NewPtrInitProducerIDRequest())
	require.Equal(t, kerr.ClusterAuthorizationFailed.Code, idempotent.ErrorCode)
}

func TestClientThatHasNotLoggedInIsHungUpOn(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	before := v.inventory()
	for _, api := range v.apis() {
		if key := kmsg.Key(api.ApiKey); key != kmsg.ApiVersions && key != kmsg.SASLHandshake && key != kmsg.SASLAuthenticate {
			request := v.aimedAtSecrets(key)
			request.SetVersion(api.MaxVersion)
			_, err := wiretest.Dial(t, v.address).Request(request)
			require.Error(t, err, key.Name())
		}
	}
	require.Equal(t, before, v.inventory())
}

// Upgrade is served on the controllers' listener alone, and is tested there.
func TestAPIsBetweenNodesNeedALoginAndTheClusterPermission(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	summarize := sharestate.Command{Operation: sharestate.Summarize, Key: sharestate.Key{Group: "g", TopicID: v.topicID}}
	for _, request := range []kmsg.Request{
		&peer.ObserveRequest{Question: []byte("{}")}, &peer.RelayRequest{Principal: "User:admin"},
		&peer.ShareStateRequest{Commands: []sharestate.Command{summarize}}, new(peer.LeadershipsRequest),
		&peer.RegistryRequest{Question: []byte("{}")}, &peer.EventsRequest{ObserveRequest: peer.ObserveRequest{Question: []byte(`{"Filter":{}}`)}},
	} {
		_, err := wiretest.Dial(t, v.address).Request(request)
		require.ErrorIs(t, err, io.EOF, "%T", request)

		response := wiretest.Ask[kmsg.Response](t, v.logIn(t, "mallory"), 0, request)
		v.requireNoSecrets(t, request, response)
		if state, ok := response.(*peer.ShareStateResponse); ok {
			require.ErrorIs(t, state.Results[0].Err, kerr.ClusterAuthorizationFailed)
		} else {
			require.Equal(t, []int16{kerr.ClusterAuthorizationFailed.Code}, errorsInReply(response), "%T", request)
		}
	}
}

func lowestServed(api kmsg.ApiVersionsResponseApiKey) int16 {
	if api.ApiKey == kmsg.Produce.Int16() {
		return 3
	}
	return api.MinVersion
}

// errorsInReply returns the distinct codes other than 0 anywhere in a reply.
func errorsInReply(response kmsg.Response) (codes []int16) {
	var walk func(name string, value reflect.Value)
	walk = func(name string, value reflect.Value) {
		switch {
		case strings.HasSuffix(name, "ErrorCode") && value.Int() != 0:
			codes = append(codes, int16(value.Int()))
		case value.Kind() == reflect.Struct:
			for i := range value.NumField() {
				walk(value.Type().Field(i).Name, value.Field(i))
			}
		case value.Kind() == reflect.Slice:
			for i := range value.Len() {
				walk("", value.Index(i))
			}
		}
	}
	walk("", reflect.ValueOf(response).Elem())
	slices.Sort(codes)
	return slices.Compact(codes)
}

// requireNoSecrets fails if a reply holds a secret that its request did not.
func (v *vault) requireNoSecrets(t *testing.T, request kmsg.Request, response kmsg.Response) {
	t.Helper()
	asked, told := request.AppendTo(nil), response.AppendTo(nil)
	for _, secret := range v.secrets() {
		if !bytes.Contains(asked, []byte(secret)) {
			require.NotContains(t, string(told), secret, "%T v%d", request, request.GetVersion())
		}
	}
}
