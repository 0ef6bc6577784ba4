package reference

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// outcome is what came of a request: a reply, or the reason why there is none.
type outcome struct {
	response kmsg.Response
	silence  string
}

const (
	closed   = "closed"   // the broker hung up
	expected = "expected" // the request was one that gets no reply
)

// replyReader turns the reply to one step into a tree that is the same on every
// run and for every broker that behaves the same.
type replyReader struct {
	*names
	cluster *Cluster
	step    *step
}

func (r replyReader) read(o outcome) tree {
	if o.response == nil {
		return tree{{name: "NoReply", value: o.silence}}
	}
	switch fetched := o.response.(type) {
	case *kmsg.FetchResponse:
		dropLaterAborts(fetched)
	case *kmsg.ShareFetchResponse:
		evenOutShareFetch(fetched)
	}
	return r.structure(r.step.api.Name(), reflect.ValueOf(o.response).Elem())
}

func (r replyReader) structure(path string, v reflect.Value) (fields tree) {
	blank := defaultOf(v.Type())
	for i := range v.NumField() {
		name := v.Type().Field(i).Name
		if name == "Version" {
			continue
		}
		// Partition 0 is a default that a reader would miss.
		if name != "Partition" && reflect.DeepEqual(v.Field(i).Interface(), blank.Field(i).Interface()) {
			continue
		}
		if next, ok := r.field(path+"."+name, name, v.Field(i)); ok {
			fields = append(fields, next)
		}
	}
	return fields
}

func (r replyReader) field(path, name string, v reflect.Value) (read field, ok bool) {
	read.name = name
	switch data, isBytes := v.Interface().([]byte); {
	case isMasked(name) || slices.Contains(r.step.mask, name):
		read.value = masked
	case name == "UnknownTags":
		read.value = strconv.Quote(fmt.Sprint(v.Interface()))
	case isBytes && (name == "RecordBatches" || name == "Records"):
		read.value = r.spellBatches(data)
	case isBytes:
		read.value = r.spell(string(data))
	case v.Kind() == reflect.Slice && v.Len() == 0:
		read.value = empty
	case nested(v.Type()) != nil:
		read.items = r.items(path, name, v)
		return read, read.items != nil
	case v.Kind() == reflect.Slice:
		words := make([]string, v.Len())
		for i := range words {
			words[i] = r.value(name, v.Index(i))
		}
		if unordered[path] {
			slices.Sort(words)
		}
		read.value = strings.Join(words, ",")
	default:
		read.value = r.value(name, v)
	}
	return read, true
}

func (r replyReader) items(path, name string, v reflect.Value) (items []tree) {
	for _, structure := range structures(v) {
		item := r.structure(path, structure)
		if name != r.step.mine || strings.Contains(item.String(), "$") {
			items = append(items, item)
		}
	}
	if unordered[path] {
		slices.SortFunc(items, func(a, b tree) int { return strings.Compare(sortKey(a), sortKey(b)) })
	}
	return items
}

// sortKey orders items by what they are about and not by how they fared, so that
// a wrong error code shows as just that.
func sortKey(item tree) string {
	var key strings.Builder
	for _, f := range item {
		if !strings.HasPrefix(f.name, "Error") {
			key.WriteString(f.text() + " ")
		}
	}
	return key.String() + item.String()
}

func (r replyReader) value(name string, v reflect.Value) string {
	if v = reflect.Indirect(v); !v.IsValid() {
		return null
	}
	switch value := v.Interface().(type) {
	case [16]byte:
		return r.spellID(value)
	case string:
		return r.text(name, value)
	case fmt.Stringer:
		if word := value.String(); word != "UNKNOWN" {
			return word
		}
	}
	if !v.CanInt() {
		return fmt.Sprint(v.Interface())
	}
	switch number := v.Int(); {
	case strings.HasSuffix(name, "ErrorCode"):
		if known := kerr.TypedErrorForCode(int16(number)); known != nil && int64(known.Code) == number {
			return known.Message
		}
	case name == "ExpiryTimestamp", name == "MaxTimestamp":
		return r.spellDeadline(number)
	case isTime(name):
		return r.spellTime(number)
	case name == "Port":
		if node, ok := r.cluster.nodeAt(int32(number)); ok {
			return fmt.Sprintf("@node%d", node)
		}
	}
	return r.spellNumber(name, v.Int())
}

func (r replyReader) text(name, text string) string {
	if label, ok := r.labels[identity{"MemberID", text}]; ok && (name == "MemberID" || name == "LeaderID") {
		return label
	}
	if text == r.clusterID {
		return "@cluster"
	}
	return r.spell(text)
}
