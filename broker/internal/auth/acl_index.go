package auth

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

const everyUser = "User:*"

// aclIndex finds the ACLs that bear on a resource with a few map look-ups,
// however many others there are. It is never modified once built.
type aclIndex struct {
	rules map[pattern][]rule
	// prefixLengths lists, in order, the lengths of the prefixes that have rules.
	prefixLengths []int
}

// pattern is a resource, or with prefixed set all whose names begin with name.
type pattern struct {
	kind     kmsg.ACLResourceType
	prefixed bool
	name     string
}

// rule is an ACL without its resource.
type rule struct {
	principal, host string
	// network is valid if host is an address or a CIDR range. It lets ::1 match
	// 0:0:0:0:0:0:0:1, which is how Kafka needs it written.
	network netip.Prefix
	// operations has a bit for each operation that the rule decides.
	operations uint32
	verdict    verdict
}

// verdict is what ACLs say of a request. Of two verdicts the higher holds.
type verdict int8

const (
	noACL verdict = iota
	// notMentioned means that the resource has ACLs, and none for this request.
	notMentioned
	allowed
	denied
)

func newACLIndex(acls iter.Seq[metadata.ACL]) *aclIndex {
	index := &aclIndex{rules: make(map[pattern][]rule)}
	for acl := range acls {
		key := pattern{acl.ResourceType, acl.PatternType == kmsg.ACLResourcePatternTypePrefixed, acl.ResourceName}
		index.rules[key] = append(index.rules[key], newRule(acl))
		if key.prefixed {
			index.prefixLengths = append(index.prefixLengths, len(key.name))
		}
	}
	slices.Sort(index.prefixLengths)
	index.prefixLengths = slices.Compact(index.prefixLengths)
	return index
}

func newRule(acl metadata.ACL) rule {
	r := rule{principal: acl.Principal, host: acl.Host, operations: 1 << acl.Operation, verdict: denied}
	if address, err := netip.ParseAddr(acl.Host); err == nil {
		r.network = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
	} else if network, err := netip.ParsePrefix(acl.Host); err == nil {
		r.network = network
	}
	if acl.Operation == kmsg.ACLOperationAll {
		r.operations = ^uint32(0)
	}
	if acl.Permission != kmsg.ACLPermissionTypeAllow {
		return r
	}
	// Whoever may use a thing may see it. A denial implies nothing further.
	r.verdict = allowed
	switch acl.Operation {
	case kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationDelete, kmsg.ACLOperationAlter:
		r.operations |= 1 << kmsg.ACLOperationDescribe
	case kmsg.ACLOperationAlterConfigs:
		r.operations |= 1 << kmsg.ACLOperationDescribeConfigs
	}
	return r
}

func (r *rule) covers(session *Session, operation kmsg.ACLOperation) bool {
	if r.operations&(1<<operation) == 0 || r.principal != session.Principal && r.principal != everyUser {
		return false
	}
	if r.host == metadata.Wildcard || r.host == session.Host {
		return true
	}
	if !r.network.IsValid() {
		return false
	}
	address, err := netip.ParseAddr(session.Host)
	return err == nil && r.network.Contains(address.Unmap().WithZone(""))
}

// judge weighs the rules for a pattern, for its prefixes and for the wildcard.
func (x *aclIndex) judge(session *Session, operation kmsg.ACLOperation, resource pattern) verdict {
	result := noACL
	weigh := func(key pattern) {
		rules := x.rules[key]
		for i := range rules {
			if result = max(result, notMentioned); rules[i].covers(session, operation) {
				result = max(result, rules[i].verdict)
			}
		}
	}
	if !resource.prefixed {
		weigh(resource)
	}
	weigh(pattern{kind: resource.kind, name: metadata.Wildcard})
	for _, length := range x.prefixLengths {
		if length > len(resource.name) {
			break
		}
		weigh(pattern{kind: resource.kind, prefixed: true, name: resource.name[:length]})
	}
	return result
}

// allowsSome reports whether some name or prefix is allowed and not denied as a whole.
func (x *aclIndex) allowsSome(session *Session, operation kmsg.ACLOperation, kind kmsg.ACLResourceType) bool {
	for key := range x.rules {
		if key.kind == kind && x.judge(session, operation, key) == allowed {
			return true
		}
	}
	return false
}
