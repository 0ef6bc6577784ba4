package reference

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// requestBuilder turns a step's flat list of fields into a nested request. A
// field goes to the nearest structure that has it, looking outwards from where
// the last one went, and a field that comes twice starts the list's next item:
//
//	Topic=$t Partition=0 Partition=1 Topic=$u Partition=0
type requestBuilder struct {
	values
	api  kmsg.Key
	open []openStructure // from the request inwards
}

type openStructure struct {
	value reflect.Value
	name  string // of the field that holds it
	given map[string]bool
}

func buildRequest(v values, api kmsg.Key, version int16, fields []string) (kmsg.Request, error) {
	request := api.Request()
	request.SetVersion(version)
	builder := &requestBuilder{values: v, api: api}
	if err := builder.enter("", reflect.ValueOf(request).Elem()); err != nil {
		return nil, err
	}
	v.actor.fillIn(request)
	for _, word := range fields {
		name, value, _ := strings.Cut(word, "=")
		if err := builder.set(name, value); err != nil {
			return nil, fmt.Errorf("%s: %w", word, err)
		}
	}
	fillBatchedForm(request, v.names)
	return request, nil
}

// set gives a field its value. The name may start with the list that is meant,
// as in ForgottenTopics.Topic, which always starts a new item of that list.
func (b *requestBuilder) set(name, value string) error {
	list, name, qualified := strings.Cut(name, ".")
	if !qualified {
		name = list
	} else if err := b.reach(list); err != nil {
		return err
	} else if err := b.descend(list); err != nil {
		return err
	}
	if err := b.reach(name); err != nil {
		return err
	}
	if top := b.top(); top.given[name] && len(b.open) > 1 {
		b.open = b.open[:len(b.open)-1]
		if err := b.descend(top.name); err != nil {
			return err
		}
	}
	top := b.top()
	top.given[name] = true
	if err := b.assign(top.value.FieldByName(name), name, value); err != nil {
		return err
	}
	// Where the version decides between a topic's name and its id, send either.
	// A name that may be null leaves that choice to the script.
	if id := top.value.FieldByName("TopicID"); name == "Topic" && id.IsValid() && top.value.FieldByName(name).Kind() == reflect.String {
		return b.assign(id, "TopicID", value)
	}
	return nil
}

func (b *requestBuilder) top() openStructure { return b.open[len(b.open)-1] }

// reach opens and closes structures until the innermost has the named field.
func (b *requestBuilder) reach(name string) error {
	for depth, structure := range slices.Backward(b.open) {
		path := pathTo(structure.value.Type(), name)
		if path == nil {
			continue
		}
		b.open = b.open[:depth+1]
		for _, holder := range path[:len(path)-1] {
			if err := b.descend(holder); err != nil {
				return err
			}
		}
		return nil
	}
	return fmt.Errorf("%s has no field %s", b.api.Name(), name)
}

// descend opens a new structure in a field of the innermost one.
func (b *requestBuilder) descend(name string) error {
	holder := b.top().value.FieldByName(name)
	inner := nested(holder.Type())
	if inner == nil {
		return fmt.Errorf("%s has no fields of its own", name)
	}
	switch holder.Kind() {
	case reflect.Slice:
		holder.Set(reflect.Append(holder, defaultOf(inner)))
		holder = holder.Index(holder.Len() - 1)
	case reflect.Pointer:
		holder.Set(defaultOf(inner).Addr())
		holder = holder.Elem()
	}
	return b.enter(name, holder)
}

// enter makes a structure the innermost, with the usual values in its fields.
func (b *requestBuilder) enter(name string, structure reflect.Value) error {
	b.open = append(b.open, openStructure{structure, name, map[string]bool{}})
	for i := range structure.NumField() {
		field := structure.Type().Field(i).Name
		value, ok := usualValues[b.api.Name()+"."+field]
		if !ok {
			value, ok = usualValues[field]
		}
		if ok {
			if err := b.assign(structure.Field(i), field, value); err != nil {
				return err
			}
		}
	}
	return nil
}
