package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

const (
	// A number beyond these is compared as text, since its exact value could take any amount of memory.
	maxNumberLength, maxNumberExponent = 1000, 1000
	// maxFieldDepth bounds how often one value is parsed.
	maxFieldDepth = 32
)

// fieldCondition is a test of one field of a JSON value, such as customer.id=42.
type fieldCondition struct {
	path []string
	// operator is empty if the field only has to exist.
	operator string
	text     string
	// quoted says that only a string will do. Otherwise number is set if text is one.
	quoted bool
	number *big.Rat
}

// parseFieldCondition reads PATH or PATH OPERATOR VALUE. Its errors continue a sentence.
func parseFieldCondition(text string) (c fieldCondition, err error) {
	rest := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "$."), ".")
	for more := true; more; {
		var name string
		if name, rest, err = cutFieldName(rest); err != nil {
			return c, err
		}
		c.path = append(c.path, name)
		rest = strings.TrimSpace(strings.TrimPrefix(rest, "]"))
		if more = strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "["); more {
			rest = strings.TrimPrefix(rest, ".")
		}
	}
	if len(c.path) > maxFieldDepth {
		return c, fmt.Errorf("goes more than %d fields deep", maxFieldDepth)
	}
	if rest == "" {
		return c, nil
	}

	operators := []string{"==", "!=", "<=", ">=", "=", "<", ">"}
	at := slices.IndexFunc(operators, func(operator string) bool { return strings.HasPrefix(rest, operator) })
	if at < 0 {
		return c, errors.New("needs one of =, !=, <, <=, > and >= after the field; put a name with other signs in double quotes")
	}
	c.operator, c.text = operators[at], strings.TrimSpace(rest[len(operators[at]):])
	switch c.quoted = strings.HasPrefix(c.text, `"`); {
	case c.text == "":
		return c, errors.New(`has no value to compare with; an empty string is ""`)
	case strings.HasPrefix(c.text, "'"):
		return c, errors.New("has a value in single quotes; use double quotes, or none")
	case !c.quoted:
		c.number = exactNumber(c.text)
	case json.Unmarshal([]byte(c.text), &c.text) != nil:
		return c, errors.New("has a value that begins with a quote and is not one JSON string")
	}
	return c, nil
}

// cutFieldName takes a name or an index off the start of a path.
func cutFieldName(path string) (name, rest string, err error) {
	if path = strings.TrimPrefix(path, "["); strings.HasPrefix(path, `"`) {
		decoder := json.NewDecoder(strings.NewReader(path))
		if decoder.Decode(&name) != nil {
			return "", "", errors.New("has a name that begins with a quote and is not a JSON string")
		}
		return name, path[decoder.InputOffset():], nil
	}
	end := strings.IndexAny(path+".", ".[]=!<>: ")
	if end == 0 {
		return "", "", errors.New("lacks a field's name; write it like customer.id=42")
	}
	return path[:end], path[end:], nil
}

// exactNumber returns nil unless text is a JSON number.
func exactNumber(text string) *big.Rat {
	if len(text) > maxNumberLength || !json.Valid([]byte(text)) {
		return nil
	}
	if _, digits, found := strings.Cut(strings.ToLower(text), "e"); found {
		if exponent, err := strconv.Atoi(digits); err != nil || exponent > maxNumberExponent || exponent < -maxNumberExponent {
			return nil
		}
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

func (c fieldCondition) holdsIn(value []byte) bool {
	return c.holdsAt(bytes.TrimSpace(bytes.TrimPrefix(value, []byte("\uFEFF"))), c.path, maxFieldDepth)
}

// holdsAt follows a path. In an array, any element will do unless the path has an index there.
func (c fieldCondition) holdsAt(value json.RawMessage, path []string, depth int) bool {
	switch {
	case len(value) == 0 || depth < 0:
		return false
	case len(path) == 0 && c.operator == "":
		return true
	case value[0] == '[':
		var elements []json.RawMessage
		if json.Unmarshal(value, &elements) != nil {
			return false
		}
		if len(path) > 0 {
			if index, err := strconv.Atoi(path[0]); err == nil {
				return index >= 0 && index < len(elements) && c.holdsAt(elements[index], path[1:], depth-1)
			}
		}
		return slices.ContainsFunc(elements, func(element json.RawMessage) bool { return c.holdsAt(element, path, depth-1) })
	case len(path) == 0:
		return c.holdsFor(value)
	}
	var fields map[string]json.RawMessage
	return json.Unmarshal(value, &fields) == nil && c.holdsAt(fields[path[0]], path[1:], depth-1)
}

func (c fieldCondition) holdsFor(value json.RawMessage) bool {
	text, isString := string(value), value[0] == '"'
	if isString {
		_ = json.Unmarshal(value, &text) // it was checked with its object
	}
	var number *big.Rat
	if c.number != nil {
		number = exactNumber(text)
	}
	if c.operator == "=" || c.operator == "==" || c.operator == "!=" {
		equal := text == c.text && (isString || !c.quoted) || !isString && number != nil && number.Cmp(c.number) == 0
		return equal != (c.operator == "!=")
	}

	// A string may hold a number, as Protobuf's 64-bit integers do.
	var order int
	switch {
	case number != nil:
		order = number.Cmp(c.number)
	case isString && c.number == nil:
		order = strings.Compare(text, c.text)
	default:
		return false
	}
	return order < 0 && c.operator[0] == '<' || order > 0 && c.operator[0] == '>' || order == 0 && len(c.operator) == 2
}
