package fault

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// apiNamed takes Kafka's name for an API, or kmsg's, in any case.
func apiNamed(name string) (kmsg.Key, bool) {
	if strings.EqualFold(name, "AlterPartitionReassignments") {
		return kmsg.AlterPartitionAssignments, true
	}
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if key.Request() != nil && strings.EqualFold(name, key.Name()) {
			return key, true
		}
	}
	return anyAPI, false
}

// errorNamed takes an error's name, in any case, or its code.
func errorNamed(name string) (*kerr.Error, bool) {
	const beyondLastCode = 256
	if strings.EqualFold(name, "NOT_LEADER_OR_FOLLOWER") {
		return kerr.NotLeaderForPartition, true
	}
	for code := int16(-1); code < beyondLastCode; code++ {
		err := kerr.TypedErrorForCode(code)
		if err != nil && err.Code == code && (strings.EqualFold(name, err.Message) || name == strconv.Itoa(int(code))) {
			return err, true
		}
	}
	return nil, false
}

// kmsg's requests all keep topics in fields of the same few names, so one walk serves every API.
func isTopicField(name string) bool {
	return name == "Topic" || name == "TopicID" || name == "TopicNames" || name == "SubscribedTopicNames"
}

// isList reports whether a field holds parts of the request. A forgotten topic is one that it is no longer about.
func isList(field reflect.StructField) bool {
	return field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct && !strings.HasPrefix(field.Name, "Forgotten")
}

func canNameTopics(part reflect.Type) bool {
	for field := range part.Fields() {
		if isTopicField(field.Name) || isList(field) && canNameTopics(field.Type.Elem()) {
			return true
		}
	}
	return false
}

// namesTopic reports whether a request has a topic anywhere in it, by name or by id.
func namesTopic(arrival Arrival, name string) bool {
	topic := arrival.Image.Topic(name)
	var walk func(part reflect.Value) bool
	walk = func(part reflect.Value) bool {
		switch part.Kind() {
		case reflect.String:
			return part.String() == name
		case reflect.Array:
			return topic != nil && part.Interface() == any([16]byte(topic.ID))
		case reflect.Pointer:
			return !part.IsNil() && walk(part.Elem())
		case reflect.Slice:
			for _, item := range part.Seq2() {
				if walk(item) {
					return true
				}
			}
		case reflect.Struct:
			for field, value := range part.Fields() {
				if (isTopicField(field.Name) || isList(field)) && walk(value) {
					return true
				}
			}
		}
		return false
	}
	return walk(reflect.ValueOf(arrival.Request))
}
