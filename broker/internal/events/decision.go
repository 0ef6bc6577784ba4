package events

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Decision is a change of the metadata, as the active controller has decided it.
type Decision struct {
	// Records lead from Old to New.
	Old, New *metadata.Image
	Records  []metadata.Record
	Actor    Actor
	// Request is nil if the controller has acted by itself, and Reason may then say why.
	Request kmsg.Request
	Reason  string
}

// Events says what the decision has changed. It compares the images, so a
// record that repeats what held already is no event.
func (d Decision) Events() []Event {
	if len(d.Records) == 0 {
		return nil
	}
	n := &narrator{Decision: d, told: map[string]bool{}}
	for _, record := range d.Records {
		n.record(record)
	}
	// All the partitions of a lone broker come and go with it, which its own events say.
	if brokers := d.New.Brokers(); len(brokers) != 1 || !n.told[Node("broker", brokers[0].ID)] {
		n.partitionEvents()
	}
	return n.events
}

type narrator struct {
	Decision
	events []Event
	// told holds what has been compared, since several records may concern one thing.
	told       map[string]bool
	partitions []partitionChanges
	// placeOf finds a kind's changes to a topic in partitions.
	placeOf map[[2]string]int
}

func (n *narrator) add(kind Kind, resource string, details Details) {
	n.events = append(n.events, Event{Kind: kind, Resource: resource, Actor: n.Actor, Details: details})
}

func (n *narrator) first(key string) bool {
	first := !n.told[key]
	n.told[key] = true
	return first
}

func (n *narrator) record(record metadata.Record) {
	switch r := record.(type) {
	case *metadata.ClusterRecord:
		n.add(ClusterCreated, Cluster, Details{"id": r.ID})
	case *metadata.ClusterVersionRecord:
		if old := n.Old.ClusterVersion(); n.Old.ClusterID() != "" && old != r.Version {
			n.add(ClusterUpgraded, Cluster, Details{"old": fmt.Sprint(old), "new": fmt.Sprint(r.Version)})
		}
	case *metadata.FeatureRecord:
		if old := n.Old.Feature(r.Name); n.Old.ClusterID() != "" && old != r.Level {
			n.add(FeatureChanged, "feature:"+r.Name, Details{"old": fmt.Sprint(old), "new": fmt.Sprint(r.Level)})
		}
	case *metadata.BrokerRecord:
		n.broker(r.ID)
	case *metadata.RemoveBrokerRecord:
		n.add(BrokerRemoved, Node("broker", r.ID), nil)
	case *metadata.TopicRecord:
		n.newTopic(n.New.TopicByID(r.ID))
	case *metadata.RemoveTopicRecord:
		if topic := n.Old.TopicByID(r.ID); topic != nil {
			n.add(TopicDeleted, "topic:"+topic.Name, Details{"id": r.ID.String(), "partitions": strconv.Itoa(len(topic.Partitions))})
		}
	case *metadata.PartitionRecord:
		n.partition(r)
	case *metadata.ConfigRecord:
		n.settings(r.Kind, r.Name)
	case *metadata.ACLRecord:
		n.acl(ACLCreated, r.ACL)
	case *metadata.RemoveACLRecord:
		n.acl(ACLDeleted, r.ACL)
	case *metadata.QuotaRecord:
		n.quota(r.Entity)
	case *metadata.CredentialRecord:
		kind := UserCreated
		if n.Old.Credential(r.User, r.Mechanism) != nil {
			kind = UserChanged
		}
		n.add(kind, "user:"+r.User, Details{"mechanism": scramName(r.Mechanism), "iterations": fmt.Sprint(r.Iterations)})
	case *metadata.RemoveCredentialRecord:
		n.add(UserDeleted, "user:"+r.User, Details{"mechanism": scramName(r.Mechanism)})
	case *metadata.DelegationTokenRecord:
		kind := TokenCreated
		if n.Old.DelegationToken(r.ID) != nil {
			kind = TokenChanged
		}
		n.add(kind, "token:"+r.ID, Details{"owner": r.Owner, "expires": time.UnixMilli(r.ExpiryTimestamp).UTC().Format(time.RFC3339)})
	case *metadata.RemoveDelegationTokenRecord:
		if token := n.Old.DelegationToken(r.ID); token != nil {
			n.add(TokenDeleted, "token:"+r.ID, Details{"owner": token.Owner})
		}
	case *metadata.VoterRecord:
		// Who votes is Raft's state, whose changes are recorded where they are made.
		if r.Status == metadata.VoterUnregistered && n.Old.Voter(r.NodeID).Status != r.Status {
			n.add(ControllerRemoved, Node("controller", r.NodeID), nil)
		}
	case *metadata.MirrorRecord:
		n.mirror(&r.Mirror)
	case *metadata.RemoveMirrorRecord:
		n.add(MirrorDeleted, "mirror:"+r.Name, nil)
	case *metadata.MirroringRecord:
		n.mirroring(r)
	case *metadata.ProducerIDsRecord, *metadata.NodeVersionsRecord, *metadata.TopicGrowthRecord, *metadata.DeletedTopicsRecord:
		// These are the cluster's own bookkeeping.
	default:
		// A new kind of record is never silent. Its fields may be secret, so only its name is given.
		n.add(MetadataChanged, Cluster, Details{"record": strings.TrimPrefix(fmt.Sprintf("%T", record), "*metadata.")})
	}
}

// Node returns the resource of a broker or a controller.
func Node(role string, id int32) string { return role + ":" + strconv.Itoa(int(id)) }

// Resource returns the resource that an ACL's type and name stand for.
func Resource(kind kmsg.ACLResourceType, name string) string {
	if kind == kmsg.ACLResourceTypeCluster {
		return Cluster
	}
	return word(kind) + ":" + name
}

// word turns one of Kafka's constants, such as TRANSACTIONAL_ID, into transactional-id.
func word(constant fmt.Stringer) string {
	return strings.ReplaceAll(strings.ToLower(constant.String()), "_", "-")
}

func scramName(mechanism int8) string {
	if mechanism == 1 {
		return "SCRAM-SHA-256"
	}
	return "SCRAM-SHA-512"
}

// broker leaves a graceful stop to the broker itself, which may have no controller to tell.
func (n *narrator) broker(id int32) {
	old, now, resource := n.Old.Broker(id), n.New.Broker(id), Node("broker", id)
	if now == nil || !n.first(resource) {
		return
	}
	switch wasIn := old != nil && !old.Fenced; {
	case !wasIn && !now.Fenced:
		n.add(BrokerJoined, resource, Details{"epoch": fmt.Sprint(now.Epoch), "rack": now.Rack})
	case wasIn && now.Fenced && n.Reason != "":
		n.add(BrokerFenced, resource, Details{"reason": n.Reason})
	}
}

func (n *narrator) newTopic(topic *metadata.Topic) {
	if topic == nil || len(topic.Partitions) == 0 {
		return
	}
	values := n.New.Configs(kmsg.ConfigResourceTypeTopic, topic.Name)
	var settings []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, key+"="+values[key])
	}
	n.told["settings of topic:"+topic.Name] = true
	n.add(TopicCreated, "topic:"+topic.Name, Details{
		"id": topic.ID.String(), "partitions": strconv.Itoa(len(topic.Partitions)),
		"replicas": strconv.Itoa(len(topic.Partitions[0].Replicas)), "settings": strings.Join(settings, " "),
	})
}

// settings shows values as they are stored, in which a config provider's placeholders are not filled in.
func (n *narrator) settings(kind kmsg.ConfigResourceType, name string) {
	resource := word(kind) + ":" + name
	if kind == kmsg.ConfigResourceTypeBroker && name == "" {
		resource = Cluster
	}
	if !n.first("settings of " + resource) {
		return
	}
	for _, details := range differences(n.Old.Configs(kind, name), n.New.Configs(kind, name), func(key, value string) string {
		if kind == kmsg.ConfigResourceTypeBroker && config.IsSecret(key) {
			return "[hidden]"
		}
		return value
	}) {
		n.add(SettingChanged, resource, details)
	}
}

func (n *narrator) acl(kind Kind, acl metadata.ACL) {
	if n.Old.HasACL(acl) != n.New.HasACL(acl) && n.first(fmt.Sprintf("%#v", acl)) {
		n.add(kind, Resource(acl.ResourceType, acl.ResourceName), Details{
			"pattern": acl.PatternType.String(), "for": acl.Principal, "host": acl.Host,
			"operation": protocol.OperationName(acl.Operation), "permission": acl.Permission.String(),
		})
	}
}

func (n *narrator) quota(entity map[string]*string) {
	if !n.first("quota:" + metadata.EntityKey(entity)) {
		return
	}
	var parts []string
	for _, part := range []string{metadata.UserEntity, metadata.ClientEntity, metadata.IPEntity} {
		if name, has := entity[part]; name != nil {
			parts = append(parts, part+":"+*name)
		} else if has {
			parts = append(parts, part+":<default>")
		}
	}
	limits := func(image *metadata.Image) map[string]float64 {
		if quota := image.Quota(entity); quota != nil {
			return quota.Values
		}
		return nil
	}
	for _, details := range differences(limits(n.Old), limits(n.New), func(_ string, value float64) string {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}) {
		n.add(QuotaChanged, strings.Join(parts, ","), details)
	}
}

// differences returns the key, and the old and new values as far as they are set, of each entry that differs.
func differences[V comparable](old, now map[string]V, show func(key string, value V) string) (changes []Details) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		before, was := old[key]
		after, is := now[key]
		if was == is && before == after {
			continue
		}
		details := Details{"key": key}
		if was {
			details["old"] = show(key, before)
		}
		if is {
			details["new"] = show(key, after)
		}
		changes = append(changes, details)
	}
	return changes
}
