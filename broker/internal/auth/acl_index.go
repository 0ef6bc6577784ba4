package auth

import (
	"hash/maphash"
	"iter"
	"net/netip"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/stripe"
)

const everyUser = "User:*"

// aclIndex finds the ACLs that bear on a request with a few map look-ups, and takes
// in a change with a few more, however many others there are.
type aclIndex struct {
	// locks let a request see all of a change or none. A request takes its
	// session's, since even a read lock writes to memory, and a change takes them all.
	locks [stripe.Count]struct {
		sync.RWMutex
		_ [stripe.LineBytes]byte
	}
	seed  maphash.Seed
	rules map[subject][]rule
	// patterns counts the rules of each.
	patterns map[pattern]int
	// prefixLengths lists, in order, the lengths of the prefixes that have rules,
	// and prefixRules counts the rules by that length.
	prefixLengths []int
	prefixRules   map[int]int
}

// subject is whom and what an ACL is about.
type subject struct {
	pattern
	principal string
}

// pattern is a resource, or with prefixed set all whose names begin with name.
type pattern struct {
	kind     kmsg.ACLResourceType
	prefixed bool
	name     string
}

// rule is an ACL without its subject.
type rule struct {
	host string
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
	index := &aclIndex{seed: maphash.MakeSeed(), rules: map[subject][]rule{}, patterns: map[pattern]int{}, prefixRules: map[int]int{}}
	for acl := range acls {
		index.count(acl, 1)
	}
	return index
}

func (x *aclIndex) lockOf(session *Session) *sync.RWMutex {
	return &x.locks[stripe.Of(maphash.Comparable(x.seed, session))].RWMutex
}

// apply takes in the ACLs that a change has added or removed.
func (x *aclIndex) apply(change metadata.Change) {
	for i := range x.locks {
		x.locks[i].Lock()
	}
	defer func() {
		for i := range x.locks {
			x.locks[i].Unlock()
		}
	}()
	for _, acl := range change.ACLs {
		switch had, has := slices.Contains(x.rules[subjectOf(acl)], newRule(acl)), change.New.HasACL(acl); {
		case has && !had:
			x.count(acl, 1)
		case had && !has:
			x.count(acl, -1)
		}
	}
}

// count adds an ACL if delta is 1, and removes it if delta is -1.
func (x *aclIndex) count(acl metadata.ACL, delta int) {
	key, r := subjectOf(acl), newRule(acl)
	if delta > 0 {
		x.rules[key] = append(x.rules[key], r)
	} else if x.rules[key] = slices.DeleteFunc(x.rules[key], func(other rule) bool { return other == r }); len(x.rules[key]) == 0 {
		delete(x.rules, key)
	}
	if x.patterns[key.pattern] += delta; x.patterns[key.pattern] == 0 {
		delete(x.patterns, key.pattern)
	}
	if !key.prefixed {
		return
	}
	length := len(key.name)
	at, listed := slices.BinarySearch(x.prefixLengths, length)
	if x.prefixRules[length] += delta; !listed {
		x.prefixLengths = slices.Insert(x.prefixLengths, at, length)
	} else if x.prefixRules[length] == 0 {
		x.prefixLengths = slices.Delete(x.prefixLengths, at, at+1)
		delete(x.prefixRules, length)
	}
}

func subjectOf(acl metadata.ACL) subject {
	return subject{pattern{acl.ResourceType, acl.PatternType == kmsg.ACLResourcePatternTypePrefixed, acl.ResourceName}, acl.Principal}
}

func newRule(acl metadata.ACL) rule {
	r := rule{host: acl.Host, operations: 1 << acl.Operation, verdict: denied}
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
	if r.operations&(1<<operation) == 0 {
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
	lock := x.lockOf(session)
	lock.RLock()
	defer lock.RUnlock()
	return x.judgeLocked(session, operation, resource)
}

func (x *aclIndex) judgeLocked(session *Session, operation kmsg.ACLOperation, resource pattern) verdict {
	result := noACL
	weigh := func(key pattern) {
		if x.patterns[key] == 0 {
			return
		}
		result = max(result, notMentioned)
		for _, principal := range [...]string{session.Principal, everyUser} {
			rules := x.rules[subject{key, principal}]
			for i := range rules {
				if rules[i].covers(session, operation) {
					result = max(result, rules[i].verdict)
				}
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
	lock := x.lockOf(session)
	lock.RLock()
	defer lock.RUnlock()
	for key := range x.patterns {
		if key.kind == kind && x.judgeLocked(session, operation, key) == allowed {
			return true
		}
	}
	return false
}
