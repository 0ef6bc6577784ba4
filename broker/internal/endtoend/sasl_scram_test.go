package endtoend

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

type (
	upsertion = kmsg.AlterUserSCRAMCredentialsRequestUpsertion
	deletion  = kmsg.AlterUserSCRAMCredentialsRequestDeletion
)

func salted(t *testing.T, password string, salt []byte) []byte {
	key, err := pbkdf2.Key(sha256.New, password, salt, 4096, sha256.Size)
	require.NoError(t, err)
	return key
}

func TestSCRAMTakesUnknownExtensionsAndARepeatedNonceButNotAnotherNonce(t *testing.T) {
	t.Parallel()
	address := startSASL(t, nil)
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	for final, code := range map[string]int16{"r=mine%s": 0, "r=%smine": kerr.SaslAuthenticationFailed.Code} {
		conn := wiretest.Dial(t, address)
		require.NoError(t, handshake(t, conn, 1, "SCRAM-SHA-256"))
		const first = "n=alice,r=mine,tokenauth=false,color=blue"
		challenge := string(authenticate(t, conn, []byte("n,,"+first)).SASLAuthBytes)
		fields := strings.Split(challenge, ",")
		salt, err := base64.StdEncoding.DecodeString(fields[1][2:])
		require.NoError(t, err)

		unproved := "c=biws," + strings.Replace(final, "%s", fields[0][2:], 1)
		proof := sign(salted(t, "wonder", salt), "Client Key")
		storedKey := sha256.Sum256(proof)
		subtle.XORBytes(proof, proof, sign(storedKey[:], first+","+challenge+","+unproved))
		require.Equal(t, code, authenticate(t, conn, []byte(unproved+",p="+base64.StdEncoding.EncodeToString(proof))).ErrorCode)
	}
}

func TestSCRAMUsersAreAlteredAndDescribed(t *testing.T) {
	t.Parallel()
	address := startSASL(t, nil)
	admin := requireAdmitted(t, address, plainAs("alice", "wonder"))
	user := func(name string, mechanism int8, iterations int32) upsertion {
		return upsertion{Name: name, Mechanism: mechanism, Iterations: iterations, Salt: []byte("salt"), SaltedPassword: salted(t, "new", []byte("salt"))}
	}
	outcomes := map[string]error{}
	for _, result := range wiretest.Ask[*kmsg.AlterUserSCRAMCredentialsResponse](t, admin, 0, &kmsg.AlterUserSCRAMCredentialsRequest{
		Deletions: []deletion{{Name: "alice", Mechanism: 2}, {Name: "absent", Mechanism: 1}},
		Upsertions: []upsertion{
			user("carol", 1, 4096), user("twice", 1, 4096), user("twice", 2, 4096),
			user("", 1, 4096), user("weak", 1, 4095), user("slow", 1, 16385), user("odd", 3, 4096),
		},
	}).Results {
		outcomes[result.User] = kerr.ErrorForCode(result.ErrorCode)
	}
	require.Equal(t, map[string]error{
		"alice": nil, "carol": nil, "absent": kerr.ResourceNotFound, "twice": kerr.DuplicateResource, "odd": kerr.UnsupportedSaslMechanism,
		"": kerr.UnacceptableCredential, "weak": kerr.UnacceptableCredential, "slow": kerr.UnacceptableCredential,
	}, outcomes)

	requireAdmitted(t, address, scram.Auth{User: "carol", Pass: "new"}.AsSha256Mechanism())
	requireRefused(t, address, scram.Auth{User: "twice", Pass: "new"}.AsSha256Mechanism())
	requireRefused(t, address, scram.Auth{User: "alice", Pass: "wonder"}.AsSha512Mechanism())

	request := kmsg.NewPtrDescribeUserSCRAMCredentialsRequest()
	all := wiretest.Ask[*kmsg.DescribeUserSCRAMCredentialsResponse](t, admin, 0, request).Results
	require.Len(t, all, 3)
	require.Equal(t, "alice", all[1].User)
	require.Equal(t, []kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{{Mechanism: 1, Iterations: 4096}}, all[1].CredentialInfos)

	request.Users = []kmsg.DescribeUserSCRAMCredentialsRequestUser{{Name: "absent"}, {Name: "carol"}, {Name: "carol"}}
	named := wiretest.Ask[*kmsg.DescribeUserSCRAMCredentialsResponse](t, admin, 0, request).Results
	require.Equal(t, []int16{kerr.ResourceNotFound.Code, kerr.DuplicateResource.Code}, []int16{named[0].ErrorCode, named[1].ErrorCode})
}
