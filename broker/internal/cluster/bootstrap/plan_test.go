package bootstrap

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

const (
	first  = "1@a:9093:JEXY6aqzQY-32P5TStzaFg"
	second = "2@[::1]:9093:MvDxzVmcRsaTz33bUuRU6A"
)

func controller(id int32) config.Node {
	return config.Node{ID: id, Controller: true, ControllerListener: "CONTROLLER", BootstrapServers: []string{"a:9093"}}
}

func TestInitialControllersGiveTheVotersAndTheDirectoryID(t *testing.T) {
	flags := Flags{InitialControllers: first + ", " + second + ","}
	plan, _, err := NewPlan(flags, controller(2), "")
	require.NoError(t, err)
	assert.Equal(t, map[int32]string{1: "a:9093", 2: "[::1]:9093"}, plan.Voters)
	assert.Equal(t, "MvDxzVmcRsaTz33bUuRU6A", plan.DirectoryID.String())
	assert.False(t, plan.Observer)

	plan, _, err = NewPlan(flags, controller(3), "")
	require.NoError(t, err)
	assert.True(t, plan.Observer, "a controller that is not listed")
	assert.Empty(t, plan.Voters)
}

func TestAReleaseSwitchesOffWhatCameLater(t *testing.T) {
	lowered, warnings, err := chooseFeatures("", nil)
	require.NoError(t, err)
	assert.Empty(t, lowered)
	assert.Empty(t, warnings)

	lowered, warnings, err = chooseFeatures("3.9.1", []string{"transaction.version = 1"})
	require.NoError(t, err)
	assert.Subset(t, lowered, map[string]int16{metadata.GroupVersion: 0, metadata.ShareVersion: 0, metadata.TransactionVersion: 1})
	assert.Contains(t, warnings, "metadata.version is 33 and not 21, since Klamm does not run below that")

	lowered, _, err = chooseFeatures("4.2", nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]int16{metadata.ShareVersion: 1}, lowered)
}

func TestAPasswordAndItsSaltedFormGiveOneCredential(t *testing.T) {
	salted, err := pbkdf2.Key(sha256.New, "a=b", []byte("salt"), 8192, sha256.Size)
	require.NoError(t, err)
	plain, err := parseCredential(`SCRAM-SHA-256=[name=alice,iterations=8192,salt="c2FsdA==",password=a=b]`)
	require.NoError(t, err)
	hashed, err := parseCredential(`SCRAM-SHA-256=[name="alice",iterations=8192,salt=c2FsdA==,saltedpassword="` + base64.StdEncoding.EncodeToString(salted) + `"]`)
	require.NoError(t, err)
	assert.Equal(t, plain, hashed)
	assert.Equal(t, "alice", plain.User)
}

func TestBadFlagsAreRefusedWithTheirCauseAndNoPassword(t *testing.T) {
	for cause, flags := range map[string]Flags{
		"only one of":                {Standalone: true, NoInitialControllers: true},
		"not ID@HOST:PORT:DIRECTORY": {InitialControllers: "1@a:9093"},
		"names node 1 twice":         {InitialControllers: first + "," + first},
		"not a release from":         {ReleaseVersion: "4.5"},
		"is none of":                 {Features: []string{"grup.version=1"}},
		"goes up to level 1":         {Features: []string{"group.version=2"}},
		"given twice":                {ReleaseVersion: "4.4", Features: []string{"metadata.version=33"}},
		"hold a comma":               {SCRAMCredentials: []string{"SCRAM-SHA-256=[name=a,password=x,hush=1]"}},
		"the mechanism is":           {SCRAMCredentials: []string{"hush=[name=a,password=hush]"}},
		"needs a name":               {SCRAMCredentials: []string{"SCRAM-SHA-512=[password=hush]"}},
		"needs a password":           {SCRAMCredentials: []string{"SCRAM-SHA-512=[name=a]"}},
		"iterations, not 2000000000": {SCRAMCredentials: []string{"SCRAM-SHA-512=[name=a,password=hush,iterations=2000000000]"}},
	} {
		_, _, err := NewPlan(flags, controller(1), "")
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func FuzzFlags(f *testing.F) {
	f.Add(first+","+second, "4.1-IV0", "group.version=0", "SCRAM-SHA-256=[name=a,password=b]")
	f.Add("", "", "metadata.version=7", `SCRAM-SHA-512=[name=a,salt="N3E=",saltedpassword="YCE="]`)
	f.Fuzz(func(t *testing.T, voters, release, feature, credential string) {
		for _, flags := range []Flags{
			{InitialControllers: voters}, {ReleaseVersion: release}, {Features: []string{feature}}, {SCRAMCredentials: []string{credential}},
		} {
			if plan, _, err := NewPlan(flags, controller(1), ""); err == nil {
				require.False(t, plan.DirectoryID.IsZero())
				_, _, err := metadata.Empty().Propose(plan.Records())
				require.NoError(t, err, "a new cluster must be able to start with it")
			}
		}
	})
}
