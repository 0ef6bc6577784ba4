package catalog

import (
	"bytes"
	"encoding/json"
)

// Confluent's registry converts between JSON's scalars, and scripts and templates rely on that.

// Number is an id or a version, which may come in quotes.
type Number int32

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Number) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(bytes.Trim(data, `"`), (*int32)(n))
}

// UnmarshalJSON reads the version as a [Number].
func (r *Reference) UnmarshalJSON(data []byte) error {
	var read struct {
		Name, Subject string
		Version       Number
	}
	err := json.Unmarshal(data, &read)
	*r = Reference{read.Name, read.Subject, int32(read.Version)}
	return err
}

// Properties are strings by name. A number or a boolean is read as its text.
type Properties map[string]string

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Properties) UnmarshalJSON(data []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	*p = make(Properties, len(values))
	for name, value := range values {
		text := string(value)
		if isQuotedOrNested := bytes.ContainsAny(value[:1], `"{[`); isQuotedOrNested {
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		} else if text == "null" {
			text = ""
		}
		(*p)[name] = text
	}
	return nil
}
