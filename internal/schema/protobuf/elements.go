package protobuf

import (
	"iter"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// elements yields a file and everything in it that can have options, each before what it contains.
func elements(file *descriptorpb.FileDescriptorProto) iter.Seq[proto.Message] {
	return func(yield func(proto.Message) bool) { visitElement(file, yield) }
}

func visitElement(element proto.Message, yield func(proto.Message) bool) bool {
	if !yield(element) {
		return false
	}
	switch e := element.(type) {
	case *descriptorpb.FileDescriptorProto:
		return visitAll(e.MessageType, yield) && visitAll(e.EnumType, yield) && visitAll(e.Extension, yield) && visitAll(e.Service, yield)
	case *descriptorpb.DescriptorProto:
		return visitAll(e.Field, yield) && visitAll(e.OneofDecl, yield) && visitAll(e.ExtensionRange, yield) &&
			visitAll(e.NestedType, yield) && visitAll(e.EnumType, yield) && visitAll(e.Extension, yield)
	case *descriptorpb.EnumDescriptorProto:
		return visitAll(e.Value, yield)
	case *descriptorpb.ServiceDescriptorProto:
		return visitAll(e.Method, yield)
	}
	return true
}

func visitAll[E proto.Message](children []E, yield func(proto.Message) bool) bool {
	for _, child := range children {
		if !visitElement(child, yield) {
			return false
		}
	}
	return true
}

// optionsOf gives an element's options message, which is not valid if it has none.
func optionsOf(element proto.Message) protoreflect.Message {
	message := element.ProtoReflect()
	return message.Get(message.Descriptor().Fields().ByName("options")).Message()
}

func uninterpreted(element proto.Message) []*descriptorpb.UninterpretedOption {
	return optionsOf(element).Interface().(interface {
		GetUninterpretedOption() []*descriptorpb.UninterpretedOption
	}).GetUninterpretedOption()
}

func setUninterpreted(element proto.Message, written []*descriptorpb.UninterpretedOption) {
	options := optionsOf(element)
	field := options.Descriptor().Fields().ByName("uninterpreted_option")
	options.Clear(field)
	for _, one := range written {
		options.Mutable(field).List().Append(protoreflect.ValueOfMessage(one.ProtoReflect()))
	}
}
