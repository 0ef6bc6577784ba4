package metadata

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ACL is one access rule.
type ACL struct {
	ResourceType    kmsg.ACLResourceType
	ResourceName    string
	PatternType     kmsg.ACLResourcePatternType
	Principal, Host string
	Operation       kmsg.ACLOperation
	Permission      kmsg.ACLPermissionType
}

// key begins with the resource, so that a resource's rules are neighbours.
func (a ACL) key() string {
	var c codec
	(&ACLRecord{ACL: a}).fields(&c)
	return string(c.written)
}

// The parts of a quota's entity, and the limits that are enforced.
const (
	UserEntity   = "user"
	ClientEntity = "client-id"
	IPEntity     = "ip"

	ProducerByteRate       = "producer_byte_rate"
	ConsumerByteRate       = "consumer_byte_rate"
	RequestPercentage      = "request_percentage"
	ControllerMutationRate = "controller_mutation_rate"
	ConnectionCreationRate = "connection_creation_rate"
)

// Quota holds the limits of one entity.
type Quota struct {
	// Entity maps "user", "client-id" or "ip" to a name; nil is the default entity.
	Entity map[string]*string
	Values map[string]float64
}

// EntityKey returns a string that equal quota entities, and only those, share.
func EntityKey(entity map[string]*string) string {
	var c codec
	dictionary(&c, &entity, (*codec).nullableString)
	return string(c.written)
}

// Credential is what a broker needs to check a SCRAM login.
type Credential struct {
	User                       string
	Mechanism                  int8
	Iterations                 int32
	Salt, StoredKey, ServerKey []byte
}

func credentialKey(user string, mechanism int8) string {
	return user + string([]byte{0, byte(mechanism)})
}
