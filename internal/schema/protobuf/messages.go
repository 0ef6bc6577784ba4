package protobuf

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/klamm/klamm/internal/schema"
)

// Message is a message that a record can hold, under its full name.
type Message struct {
	Name    string
	Indexes []int
}

// Messages lists a schema's messages, each before those nested in it. A schema of another language has none.
func Messages(of schema.Schema) []Message {
	if p, ok := of.(*parsed); ok {
		return appendMessages(nil, p.file.Messages(), nil)
	}
	return nil
}

func appendMessages(list []Message, messages protoreflect.MessageDescriptors, outer []int) []Message {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			indexes := append(slices.Clip(outer), i)
			list = appendMessages(append(list, Message{string(message.FullName()), indexes}), message.Messages(), indexes)
		}
	}
	return list
}
