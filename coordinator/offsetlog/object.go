package offsetlog

import (
	"bytes"
	"encoding/json"
)

// object is a JSON object that keeps its members in order.
type object []member

type member struct {
	name  string
	value any
}

// MarshalJSON implements json.Marshaler.
func (o object) MarshalJSON() ([]byte, error) { return o.encode(), nil }

func (o object) encode() []byte {
	var members [][]byte
	for _, m := range o {
		value, _ := json.Marshal(m.value) // every type here can be encoded
		members = append(members, append([]byte(`"`+m.name+`":`), value...))
	}
	return append(append([]byte("{"), bytes.Join(members, []byte(","))...), '}')
}
