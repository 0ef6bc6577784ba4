package auth

import (
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

const standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

const (
	opAll      = kmsg.ACLOperationAll
	opRead     = kmsg.ACLOperationRead
	opWrite    = kmsg.ACLOperationWrite
	opDescribe = kmsg.ACLOperationDescribe
	onTopics   = kmsg.ACLResourceTypeTopic
)

var aliceSession = &Session{Principal: "User:alice", Host: "10.1.2.3"}

func guardWith(overrides map[string]string) (*Guard, error) {
	settings, _, err := config.Load(config.Sources{Overrides: overrides})
	if err != nil {
		return nil, err
	}
	return NewGuard(settings, zerolog.Nop())
}

func loadRecords(t testing.TB, guard *Guard, records ...metadata.Record) *Guard {
	change, err := metadata.Empty().Apply(1, append(records, &metadata.ClusterRecord{ID: "c"}))
	require.NoError(t, err)
	guard.Apply(change)
	return guard
}

func enforcingGuard(t testing.TB, openWithoutACLs string) *Guard {
	guard, err := guardWith(map[string]string{
		"authorizer.class.name": standardAuthorizer, "super.users": "User:root; User:CN=a,O=b", "allow.everyone.if.no.acl.found": openWithoutACLs,
	})
	require.NoError(t, err)
	return guard
}

// allowing lets alice do something to a topic, or to a prefix written as "name...".
func allowing(operation kmsg.ACLOperation, name string, edits ...func(*metadata.ACL)) metadata.Record {
	acl := metadata.ACL{
		ResourceType: onTopics, ResourceName: name, PatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:alice", Host: "*", Operation: operation, Permission: kmsg.ACLPermissionTypeAllow,
	}
	if end := len(name) - 3; end > 0 && name[end:] == "..." {
		acl.ResourceName, acl.PatternType = name[:end], kmsg.ACLResourcePatternTypePrefixed
	}
	for _, edit := range edits {
		edit(&acl)
	}
	return &metadata.ACLRecord{ACL: acl}
}

func denying(operation kmsg.ACLOperation, name string) metadata.Record {
	return allowing(operation, name, func(acl *metadata.ACL) { acl.Permission = kmsg.ACLPermissionTypeDeny })
}

func fromHost(host string) func(*metadata.ACL) { return func(acl *metadata.ACL) { acl.Host = host } }
func forUser(user string) func(*metadata.ACL) {
	return func(acl *metadata.ACL) { acl.Principal = user }
}

func TestACLsDecideAsKafkasAuthorizerDoes(t *testing.T) {
	type acls = []metadata.Record
	const never, ifOpen, always = 0, 1, 2
	for name, test := range map[string]struct {
		acls      acls
		operation kmsg.ACLOperation
		want      int
	}{
		"no ACL":                 {nil, opRead, ifOpen},
		"literal":                {acls{allowing(opRead, "orders")}, opRead, always},
		"literal is no prefix":   {acls{allowing(opRead, "ord")}, opRead, ifOpen},
		"prefix":                 {acls{allowing(opRead, "x..."), allowing(opRead, "ord...")}, opRead, always},
		"whole name as prefix":   {acls{allowing(opRead, "orders...")}, opRead, always},
		"longer prefix":          {acls{allowing(opRead, "orders2...")}, opRead, ifOpen},
		"wildcard":               {acls{allowing(opAll, "*")}, opRead, always},
		"star as a prefix":       {acls{allowing(opRead, "*...")}, opRead, ifOpen},
		"other kind":             {acls{allowing(opRead, "orders", func(a *metadata.ACL) { a.ResourceType = kmsg.ACLResourceTypeGroup })}, opRead, ifOpen},
		"other operation":        {acls{allowing(opWrite, "orders")}, opRead, never},
		"other user":             {acls{allowing(opRead, "*", forUser("User:bob"))}, opRead, never},
		"every user":             {acls{allowing(opRead, "orders", forUser("User:*"))}, opRead, always},
		"her host":               {acls{allowing(opRead, "orders", fromHost("10.1.2.3"))}, opRead, always},
		"other host":             {acls{allowing(opRead, "orders", fromHost("10.1.2.4"))}, opRead, never},
		"her range":              {acls{allowing(opRead, "orders", fromHost("10.1.9.9/16"))}, opRead, always},
		"other range":            {acls{allowing(opRead, "orders", fromHost("10.2.0.0/16"))}, opRead, never},
		"deny beats allow":       {acls{allowing(opRead, "orders"), denying(opAll, "o...")}, opRead, never},
		"write implies seeing":   {acls{allowing(opWrite, "orders")}, opDescribe, always},
		"create does not":        {acls{allowing(kmsg.ACLOperationCreate, "orders")}, opDescribe, never},
		"denial implies no more": {acls{allowing(opDescribe, "orders"), denying(opRead, "*")}, opDescribe, always},
		"altering settings":      {acls{allowing(kmsg.ACLOperationAlterConfigs, "orders")}, kmsg.ACLOperationDescribeConfigs, always},
	} {
		t.Run(name, func(t *testing.T) {
			closed, open := loadRecords(t, enforcingGuard(t, "false"), test.acls...), loadRecords(t, enforcingGuard(t, "true"), test.acls...)
			require.Equal(t, test.want == always, closed.Allows(aliceSession, test.operation, onTopics, "orders"))
			require.Equal(t, test.want != never, open.Allows(aliceSession, test.operation, onTopics, "orders"))
			require.True(t, closed.Allows(&Session{Principal: "User:CN=a,O=b"}, test.operation, onTopics, "orders"))
			require.False(t, open.Allows(&Session{Host: aliceSession.Host}, test.operation, onTopics, "orders"), "before login")
		})
	}
}

func TestAddressMatchesHoweverItIsWritten(t *testing.T) {
	guard := loadRecords(t, enforcingGuard(t, "false"), allowing(opRead, "orders", fromHost("0:0:0:0:0:0:0:1")))
	require.True(t, guard.Allows(&Session{Principal: "User:alice", Host: "::1"}, opRead, onTopics, "orders"))
}

func TestOnlySuperUsersGetInBeforeTheACLsHaveLoaded(t *testing.T) {
	guard := enforcingGuard(t, "true")
	require.False(t, guard.Allows(aliceSession, opRead, onTopics, "orders"))
	require.False(t, guard.AllowsAny(aliceSession, opRead, onTopics))
	require.True(t, guard.Allows(&Session{Principal: "User:root"}, opRead, onTopics, "orders"))
}

func TestSomeResourceIsAllowedUnlessADenialCoversItAll(t *testing.T) {
	allowsAny := func(acls ...metadata.Record) bool {
		return loadRecords(t, enforcingGuard(t, "false"), acls...).AllowsAny(aliceSession, opWrite, onTopics)
	}
	require.False(t, allowsAny(allowing(opRead, "a")))
	require.True(t, allowsAny(allowing(opWrite, "a")))
	require.False(t, allowsAny(allowing(opWrite, "ab"), allowing(opWrite, "ac..."), denying(opWrite, "a...")))
	require.True(t, allowsAny(allowing(opWrite, "a..."), denying(opWrite, "a"), denying(opWrite, "ab...")))
	require.False(t, allowsAny(allowing(opWrite, "a..."), denying(opAll, "*")))
}

func TestAuthorizedOperationsIncludeWhatIsImplied(t *testing.T) {
	guard := loadRecords(t, enforcingGuard(t, "false"), allowing(opRead, "orders"))
	require.EqualValues(t, 1<<opRead|1<<opDescribe, guard.Operations(aliceSession, onTopics, "orders"))
}

func TestAuthorizerThatCannotBeHonouredStopsTheStart(t *testing.T) {
	_, err := guardWith(map[string]string{"authorizer.class.name": "com.example.Authorizer"})
	require.ErrorContains(t, err, "authorizer.class.name")
	_, err = guardWith(map[string]string{"authorizer.class.name": standardAuthorizer, "super.users": "root"})
	require.ErrorContains(t, err, "User:root")
}

func TestCheckingAnACLAllocatesNothing(t *testing.T) {
	guard := loadRecords(t, enforcingGuard(t, "false"), allowing(opRead, "ord...", fromHost("10.0.0.0/8")), denying(opWrite, "*"))
	require.Zero(t, testing.AllocsPerRun(10, func() { guard.Allows(aliceSession, opRead, onTopics, "orders") }))
}
