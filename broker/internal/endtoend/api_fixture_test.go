package endtoend

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const (
	secretTopic       = "secret-topic"
	secretGroup       = "secret-group"
	secretTransaction = "secret-transaction"
	secretUser        = "secret-user"
	secretRecord      = "secret-record"
	secretNote        = "secret-note"
	secretRetention   = "31415926535"
)

var vaultSettings = map[string]string{
	"listeners":                            "SASL_PLAINTEXT://127.0.0.1:0",
	"inter.broker.listener.name":           "SASL_PLAINTEXT",
	"sasl.enabled.mechanisms":              "PLAIN",
	"sasl.mechanism.inter.broker.protocol": "PLAIN",
	"listener.name.sasl_plaintext.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule required " +
		`username="admin" password="admin" user_admin="admin" user_mallory="mallory";`,
	"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":           "User:admin",
}

// vault is a broker with logins and ACLs, which holds one secret of every kind.
// Its users are admin, a super user, and mallory. Their passwords are their names.
type vault struct {
	t                *testing.T
	address, dataDir string
	topicID          protocol.UUID
	admin            *kadm.Client
}

func openVault(t *testing.T) *vault {
	cluster := brokertest.Start(t, brokertest.Settings(vaultSettings), brokertest.Settings(settings{"delegation.token.secret.key": "key"}),
		brokertest.Topics(broker.Topic{Name: secretTopic, Settings: map[string]string{"retention.ms": secretRetention}}))
	v := &vault{t: t, address: cluster.Addrs()[0], dataDir: cluster.DataDirs()[0]}
	ctx := t.Context()

	producer := v.client("admin", kgo.TransactionalID(secretTransaction), kgo.TransactionTimeout(15*time.Minute))
	require.NoError(t, producer.BeginTransaction())
	require.NoError(t, producer.ProduceSync(ctx, &kgo.Record{Topic: secretTopic, Value: []byte(secretRecord)}).FirstErr())

	v.admin = kadm.NewClient(v.client("admin"))
	require.NoError(t, v.admin.CommitAllOffsets(ctx, secretGroup, kadm.Offsets{secretTopic: {0: {Topic: secretTopic, LeaderEpoch: -1, Metadata: secretNote}}}))
	v.grant(kadm.NewACLs().Allow("User:" + secretUser).Topics(secretTopic).Operations(kadm.OpRead))
	quotas, err := v.admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new(secretUser)}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1}},
	}})
	require.NoError(t, err)
	require.NoError(t, quotas[0].Err)
	users, err := v.admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: secretUser, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: "p"}})
	require.NoError(t, err)
	require.NoError(t, users.Error())
	_, err = v.admin.CreateDelegationToken(ctx, kadm.CreateDelegationToken{Owner: &kadm.Principal{Type: "User", Name: secretUser}})
	require.NoError(t, err)
	topics, err := v.admin.ListTopics(ctx, secretTopic)
	require.NoError(t, err)
	v.topicID = protocol.UUID(topics[secretTopic].ID)
	return v
}

func (v *vault) secrets() []string {
	return []string{secretTopic, secretGroup, secretTransaction, secretUser, secretRecord, secretNote, secretRetention, v.dataDir, string(v.topicID[:])}
}

func (v *vault) client(user string, options ...kgo.Opt) *kgo.Client {
	login := kgo.SASL(plain.Auth{User: user, Pass: user}.AsMechanism())
	return connect(v.t, []string{v.address}, append(options, login, kgo.ProducerBatchCompression(kgo.NoCompression()))...)
}

func (v *vault) logIn(t *testing.T, user string) *wiretest.Conn {
	conn := wiretest.Dial(t, v.address)
	wiretest.Ask[kmsg.Response](t, conn, 1, &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"})
	login := &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00" + user + "\x00" + user)}
	require.Zero(t, wiretest.Ask[*kmsg.SASLAuthenticateResponse](t, conn, 2, login).ErrorCode)
	return conn
}

// grant creates ACLs, for literal names unless the builder says otherwise.
func (v *vault) grant(acls *kadm.ACLBuilder, pattern ...kadm.ACLPattern) {
	results, err := v.admin.CreateACLs(v.t.Context(), acls.ResourcePatternType(append(pattern, kadm.ACLPatternLiteral)[0]))
	require.NoError(v.t, err)
	for _, result := range results {
		require.NoError(v.t, result.Err)
	}
}

func (v *vault) apis() []kmsg.ApiVersionsResponseApiKey {
	return wiretest.Ask[*kmsg.ApiVersionsResponse](v.t, v.logIn(v.t, "admin"), 0, kmsg.NewPtrApiVersionsRequest()).ApiKeys
}

// inventory returns what the admin sees of everything that could be changed.
// The epoch in ApiVersions moves with any change to the cluster's metadata.
func (v *vault) inventory() (replies []kmsg.Response) {
	admin := v.logIn(v.t, "admin")
	requests := []kmsg.Request{kmsg.NewPtrListGroupsRequest(), kmsg.NewPtrListTransactionsRequest(), kmsg.NewPtrMetadataRequest()}
	for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.Fetch, kmsg.OffsetFetch, kmsg.DescribeGroups, kmsg.DescribeTransactions, kmsg.DescribeProducers} {
		requests = append(requests, v.aimedAtSecrets(key))
	}
	for _, request := range requests {
		reply := wiretest.Ask[kmsg.Response](v.t, admin, request.MaxVersion(), request)
		require.Empty(v.t, errorsInReply(reply), "%T", request)
		replies = append(replies, reply)
	}
	return replies
}

// aimedAtSecrets returns a request of any API with one entry in every list,
// which names the vault's topic, group or transaction wherever it can.
func (v *vault) aimedAtSecrets(key kmsg.Key) kmsg.Request {
	var batch protocol.Builder
	batch.Add(protocol.Record{Value: []byte("planted")})
	byField := map[string]any{
		"Topic": secretTopic, "TopicNames": secretTopic, "ResourceName": secretTopic, "SubscribedTopicNames": secretTopic, "TopicID": [16]byte(v.topicID),
		"Group": secretGroup, "Groups": secretGroup, "GroupID": secretGroup, "GroupIDs": secretGroup, "CoordinatorKey": secretGroup, "CoordinatorKeys": secretGroup,
		"TransactionalID": secretTransaction, "TransactionalIDs": secretTransaction,
		"Records": []byte(batch.Finish()), "Acks": -1, "SessionEpoch": -1, "PartitionMaxBytes": 1 << 20, "ReplicaID": -1,
		"Name": "retention.ms", "Value": "1", "MemberID": "member", "ClientSoftwareName": "test", "ClientSoftwareVersion": "1",
		"ResourceType": kmsg.ConfigResourceTypeTopic, "ProtocolType": "consumer", "Protocol": "range", "Offset": 1, "Count": 2, "BrokerID": 1,
	}
	var fill func(name string, value reflect.Value)
	fill = func(name string, value reflect.Value) {
		given := reflect.ValueOf(byField[name])
		switch kind := value.Kind(); {
		case name == "UnknownTags", name == "ForgottenTopics":
		case kind == reflect.Struct:
			if defaulter, ok := value.Addr().Interface().(interface{ Default() }); ok {
				defaulter.Default()
			}
			for i := range value.NumField() {
				fill(value.Type().Field(i).Name, value.Field(i))
			}
		case given.IsValid() && (given.Kind() == kind || given.CanInt() && value.CanInt()):
			value.Set(given.Convert(value.Type()))
		case kind == reflect.Pointer && given.IsValid():
			value.Set(reflect.New(value.Type().Elem()))
			fill(name, value.Elem())
		case kind == reflect.Slice && (given.IsValid() || name == "Partitions" || value.Type().Elem().Kind() == reflect.Struct):
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
			fill(name, value.Index(0))
		}
	}
	request := key.Request()
	fill("", reflect.ValueOf(request).Elem())

	// These two take a name or an id, never both.
	switch request := request.(type) {
	case *kmsg.MetadataRequest:
		request.Topics[0].TopicID = [16]byte{}
	case *kmsg.DeleteTopicsRequest:
		request.Topics[0].TopicID = [16]byte{}
	}
	return request
}
