package reference

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Words that mean the same in scripts and in recordings.
const (
	null  = "null"
	empty = "empty" // a list that has no items and is not null
)

// values reads the values that one actor writes in a step.
type values struct {
	names *names
	actor *actor
	cast  func(name string) *actor
}

// assign sets a field from the word that a script gives for it.
func (v values) assign(target reflect.Value, name, word string) error {
	switch {
	case word == null:
		target.SetZero()
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return v.assign(target.Elem(), name, word)
	case name == "HMAC" && strings.HasPrefix(word, "@"):
		return v.recall(target, name, word[1:])
	case target.Type() == reflect.TypeFor[[]byte]():
		data, err := v.bytes(word)
		target.SetBytes(data)
		return err
	case target.Kind() == reflect.Slice:
		return v.assignList(target, name, word)
	case target.Kind() == reflect.Array:
		target.Set(reflect.ValueOf(v.names.topicID(v.text(word))))
	case name == "ClusterID" && word == "@cluster":
		target.SetString(v.names.clusterID)
	case strings.HasPrefix(word, "@"):
		return v.recall(target, name, word[1:])
	case target.Kind() == reflect.String:
		target.SetString(v.text(word))
	case target.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(word)
		target.SetBool(truth)
		return err
	case target.CanFloat():
		number, err := strconv.ParseFloat(word, 64)
		target.SetFloat(number)
		return err
	case target.CanUint():
		number, err := strconv.ParseUint(word, 10, 64)
		target.SetUint(number)
		return err
	case target.CanInt():
		number, err := v.number(word)
		if enum, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok && err != nil {
			return enum.UnmarshalText([]byte(word))
		}
		target.SetInt(number)
		return err
	default:
		return fmt.Errorf("%s takes fields, not a value", name)
	}
	return nil
}

func (v values) assignList(target reflect.Value, name, word string) error {
	var items []string
	if word != empty {
		items = split(word, ",")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := v.assign(target.Index(i), name, item); err != nil {
			return err
		}
	}
	return nil
}

// recall sets a field from what an actor remembers. The word is an actor's
// name, a difference such as +1, or both.
func (v values) recall(target reflect.Value, name, word string) error {
	owner, difference := v.actor, int64(0)
	if at := strings.IndexAny(word, "+-"); at >= 0 {
		var err error
		if difference, err = strconv.ParseInt(word[at:], 10, 64); err != nil {
			return err
		}
		word = word[:at]
	}
	if word != "" {
		owner = v.cast(word)
	}
	if !owner.recall(target, name) {
		return fmt.Errorf("%s has been given no %s", owner.name, name)
	}
	if difference != 0 && target.CanInt() {
		target.SetInt(target.Int() + difference)
	}
	return nil
}

// number reads an integer, or a time as T, T+5 or T-5.
func (v values) number(word string) (int64, error) {
	after, isTime := strings.CutPrefix(word, "T")
	if !isTime {
		return strconv.ParseInt(word, 10, 64)
	}
	if after == "" {
		return v.names.epoch, nil
	}
	millis, err := strconv.ParseInt(after, 10, 64)
	return v.names.epoch + millis, err
}

// text reads a string: bare, quoted as in Go, or repeated as in x*300.
func (v values) text(word string) string {
	if unquoted, err := strconv.Unquote(word); err == nil {
		return v.names.expand(unquoted)
	}
	if unit, times, ok := strings.Cut(word, "*"); ok {
		if count, err := strconv.ParseUint(times, 10, 24); err == nil {
			return strings.Repeat(unit, int(count))
		}
	}
	return v.names.expand(word)
}

// bytes reads record batches, one of the consumer protocol's messages, or text.
func (v values) bytes(word string) ([]byte, error) {
	if strings.HasPrefix(word, "(") {
		return v.batches(word)
	}
	var data []byte
	switch kind, inside, _ := strings.Cut(strings.TrimSuffix(word, ")"), "("); kind {
	case "subscription":
		subscription := kmsg.NewConsumerMemberMetadata()
		subscription.Topics = strings.Fields(v.names.expand(inside))
		data = subscription.AppendTo(nil)
	case "assignment":
		assignment := kmsg.NewConsumerMemberAssignment()
		for _, item := range strings.Fields(inside) {
			name, partitions, _ := strings.Cut(item, ":")
			topic := kmsg.ConsumerMemberAssignmentTopic{Topic: v.text(name)}
			if err := v.assign(reflect.ValueOf(&topic.Partitions).Elem(), "Partitions", partitions); err != nil {
				return nil, err
			}
			assignment.Topics = append(assignment.Topics, topic)
		}
		data = assignment.AppendTo(nil)
	default:
		return append([]byte{}, v.text(word)...), nil
	}
	v.names.spellings[string(data)] = word
	return data, nil
}
