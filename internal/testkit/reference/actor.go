package reference

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// actor is one client in a play. Like a real client it has its own connections,
// remembers the ids and epochs that it was given, and sends them back.
type actor struct {
	name    string
	memory  map[string]reflect.Value
	conns   map[int32]*wiretest.Conn // by node id
	pending chan exchange            // the request that awaits its reply, if any
}

// exchange is a request and what came of it.
type exchange struct {
	request kmsg.Request
	outcome outcome
	err     error
}

// synonyms maps fields to the name under which their value is remembered.
var synonyms = map[string]string{
	"TransactionID":     "TransactionalID",
	"MemberEpoch":       "Generation",
	"ProducerIDFilters": "ProducerID",
}

func memoryKey(name string) string {
	if key, ok := synonyms[name]; ok {
		return key
	}
	return name
}

// recall sets a field to what the actor remembers under its name, if anything.
func (a *actor) recall(target reflect.Value, name string) bool {
	value, ok := a.memory[memoryKey(name)]
	if !ok || target.Kind() == reflect.Slice && value.Kind() != reflect.Slice {
		return false
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	target.Set(value.Convert(target.Type()))
	return true
}

// fillIn puts all that the actor remembers into a request's own fields.
func (a *actor) fillIn(request kmsg.Request) {
	structure := reflect.ValueOf(request).Elem()
	for i := range structure.NumField() {
		a.recall(structure.Field(i), structure.Type().Field(i).Name)
	}
}

// learn remembers what a successful exchange has settled, and labels the ids.
func (a *actor) learn(request kmsg.Request, response kmsg.Response, names *names) {
	code := topField(response, "ErrorCode")
	if !code.IsValid() || code.Int() != 0 && code.Int() != int64(kerr.MemberIDRequired.Code) {
		return
	}
	for _, name := range []string{"TransactionalID", "InstanceID", "ProtocolType"} {
		if value := topField(request, name); value.IsValid() {
			a.memory[name] = value
		}
	}
	if id := topField(response, "MemberID"); id.IsValid() && id.String() != "" {
		a.memory["MemberID"] = id
		if sent := topField(request, "MemberID"); sent.String() != id.String() {
			names.label("MemberID", id.String(), "@"+a.name)
		}
	}
	if token, ok := response.(*kmsg.CreateDelegationTokenResponse); ok {
		a.memory["HMAC"] = reflect.ValueOf(token.HMAC)
		names.spellings[token.TokenID], names.spellings[string(token.HMAC)] = "@"+a.name, "@"+a.name
	}
	if id := topField(response, "SessionID"); id.IsValid() && id.Int() != 0 {
		a.memory["SessionID"] = id
		names.label("SessionID", id.Int(), "@"+a.name)
	}
	if id := topField(response, "ProducerID"); id.IsValid() && id.Int() >= 0 {
		a.memory["ProducerID"], a.memory["ProducerEpoch"] = id, topField(response, "ProducerEpoch")
		names.label("ProducerID", id.Int(), "@"+a.name)
	}
	for _, name := range []string{"Generation", "MemberEpoch", "Protocol"} {
		if value := topField(response, name); value.IsValid() && code.Int() == 0 {
			a.memory[memoryKey(name)] = value
		}
	}
}

// topField returns a message's own field, or the invalid value if it has no such
// field or the field is null.
func topField(message any, name string) reflect.Value {
	return reflect.Indirect(reflect.ValueOf(message).Elem().FieldByName(name))
}

func (a *actor) disconnect() {
	for node, conn := range a.conns {
		_ = conn.Close()
		delete(a.conns, node)
	}
}
