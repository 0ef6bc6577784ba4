package metadata

import (
	"iter"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

const (
	// Wildcard stands for all, as an ACL's literal resource name or its host.
	Wildcard = "*"
	// ClusterResource is the name under which ACLs refer to the cluster.
	ClusterResource = "kafka-cluster"
)

// ACLFilter picks ACLs to describe or delete. A nil field, or ANY, picks all.
type ACLFilter struct {
	ResourceType    kmsg.ACLResourceType
	ResourceName    *string
	PatternType     kmsg.ACLResourcePatternType
	Principal, Host *string
	Operation       kmsg.ACLOperation
	Permission      kmsg.ACLPermissionType
}

// Check refuses a filter with a number that the protocol gives no meaning.
func (f ACLFilter) Check() error {
	if f.ResourceType < kmsg.ACLResourceTypeAny || f.ResourceType > kmsg.ACLResourceTypeUser ||
		f.PatternType < kmsg.ACLResourcePatternTypeAny || f.PatternType > kmsg.ACLResourcePatternTypePrefixed ||
		f.Operation < kmsg.ACLOperationAny || f.Operation > protocol.TwoPhaseCommit ||
		f.Permission < kmsg.ACLPermissionTypeAny || f.Permission > kmsg.ACLPermissionTypeAllow {
		return protocol.Errorf(kerr.InvalidRequest, "one of resource type %d, pattern type %d, operation %d and permission %d is unknown",
			f.ResourceType, f.PatternType, f.Operation, f.Permission)
	}
	return nil
}

// MatchingACLs yields the ACLs that a filter picks. Those of one resource come together.
func (m *Image) MatchingACLs(f ACLFilter) iter.Seq[ACL] {
	return func(yield func(ACL) bool) {
		for _, prefix := range f.keyPrefixes() {
			for acl := range m.acls.from(prefix) {
				if prefix != "" && !strings.HasPrefix(acl.key(), prefix) {
					break
				}
				if f.picksResource(*acl) && f.picksRule(*acl) && !yield(*acl) {
					return
				}
			}
		}
	}
}

// keyPrefixes returns, in order, how the keys of the ACLs that a filter picks may begin.
func (f ACLFilter) keyPrefixes() (prefixes []string) {
	if f.ResourceName == nil || f.PatternType == kmsg.ACLResourcePatternTypeMatch {
		return []string{""}
	}
	for kind := kmsg.ACLResourceTypeTopic; kind <= kmsg.ACLResourceTypeUser; kind++ {
		for pattern := kmsg.ACLResourcePatternTypeLiteral; pattern <= kmsg.ACLResourcePatternTypePrefixed; pattern++ {
			if !f.picksResource(ACL{ResourceType: kind, PatternType: pattern, ResourceName: *f.ResourceName}) {
				continue
			}
			var c codec
			integer(&c, &kind)
			integer(&c, &pattern)
			if c.string(f.ResourceName); f.Principal != nil {
				c.string(f.Principal)
			}
			prefixes = append(prefixes, string(c.written))
		}
	}
	return prefixes
}

func (f ACLFilter) picksRule(acl ACL) bool {
	return (f.Principal == nil || *f.Principal == acl.Principal) &&
		(f.Host == nil || *f.Host == acl.Host) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == acl.Operation) &&
		(f.Permission == kmsg.ACLPermissionTypeAny || f.Permission == acl.Permission)
}

// picksResource compares names as written, except under MATCH, which picks
// every ACL that would bear on a resource of that name.
func (f ACLFilter) picksResource(acl ACL) bool {
	switch {
	case f.ResourceType != kmsg.ACLResourceTypeAny && f.ResourceType != acl.ResourceType:
		return false
	case f.PatternType != kmsg.ACLResourcePatternTypeMatch:
		return (f.PatternType == kmsg.ACLResourcePatternTypeAny || f.PatternType == acl.PatternType) &&
			(f.ResourceName == nil || *f.ResourceName == acl.ResourceName)
	case f.ResourceName == nil:
		return true
	case acl.PatternType == kmsg.ACLResourcePatternTypePrefixed:
		return strings.HasPrefix(*f.ResourceName, acl.ResourceName)
	}
	return acl.ResourceName == *f.ResourceName || acl.ResourceName == Wildcard
}
