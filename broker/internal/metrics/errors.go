package metrics

import (
	"reflect"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Error is one of Kafka's error codes in the reply of an API.
type Error struct {
	API  API
	Code int16
}

// CountErrors counts each error code in a response, be it for the whole request or for a part, such as a partition.
func (r *Requests) CountErrors(api API, response kmsg.Response) {
	// The two busiest APIs are spared reflection.
	switch response := response.(type) {
	case *kmsg.ProduceResponse:
		for i := range response.Topics {
			for j := range response.Topics[i].Partitions {
				r.countError(api, response.Topics[i].Partitions[j].ErrorCode)
			}
		}
	case *kmsg.FetchResponse:
		r.countError(api, response.ErrorCode)
		for i := range response.Topics {
			for j := range response.Topics[i].Partitions {
				r.countError(api, response.Topics[i].Partitions[j].ErrorCode)
			}
		}
	default:
		r.countErrorsOfAny(api, response)
	}
}

func (r *Requests) countError(api API, code int16) {
	if code != 0 {
		r.Errors.Add(Error{api, code})
	}
}

// codeFieldsByType holds the result of findCodes for each type of response.
var codeFieldsByType sync.Map

// codeField is a field that is an error code, or a struct or a list of structs that have some.
type codeField struct {
	index int
	below []codeField
}

func (r *Requests) countErrorsOfAny(api API, response kmsg.Response) {
	value := reflect.Indirect(reflect.ValueOf(response))
	fields, known := codeFieldsByType.Load(value.Type())
	if !known {
		fields, _ = codeFieldsByType.LoadOrStore(value.Type(), findCodes(value.Type()))
	}
	r.countErrorsIn(api, value, fields.([]codeField))
}

func findCodes(t reflect.Type) (fields []codeField) {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for i := range t.NumField() {
		field := t.Field(i)
		if field.Type.Kind() == reflect.Int16 && strings.HasSuffix(field.Name, "ErrorCode") {
			fields = append(fields, codeField{index: i})
		} else if below := findCodes(field.Type); below != nil {
			fields = append(fields, codeField{i, below})
		}
	}
	return fields
}

func (r *Requests) countErrorsIn(api API, value reflect.Value, fields []codeField) {
	for _, field := range fields {
		switch part := value.Field(field.index); part.Kind() {
		case reflect.Int16:
			r.countError(api, int16(part.Int()))
		case reflect.Slice:
			for i := range part.Len() {
				r.countErrorsIn(api, part.Index(i), field.below)
			}
		default:
			r.countErrorsIn(api, part, field.below)
		}
	}
}
