package protobuf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// sourceFile is a parsed text. Until it is linked, its descriptor has names and options as they were written.
type sourceFile struct {
	parser.Result
	tokens int
	// mapEntries are the messages that say "option map_entry = true".
	mapEntries map[ast.Node]bool
}

func parseText(name, text string) (*sourceFile, error) {
	tree, tokens, err := parseTree(name, text)
	if err != nil {
		if rewritten := repeatListOptions(text); rewritten != text {
			tree, tokens, err = parseTree(name, rewritten)
		}
	}
	if err != nil {
		return nil, err
	}
	source := &sourceFile{tokens: tokens, mapEntries: map[ast.Node]bool{}}
	if err := source.adaptFile(tree); err != nil {
		return nil, err
	}
	if source.Result, err = parser.ResultFromAST(tree, true, reporter.NewHandler(nil)); err != nil {
		return nil, err
	}
	file := source.FileDescriptorProto()
	for element := range elements(file) {
		for _, written := range uninterpreted(element) {
			if len(written.Name) > maxNesting {
				return nil, tooComplex("an option's name may have %d parts", maxNesting)
			}
		}
	}
	return source, checkDeclarations(file)
}

func parseTree(name, text string) (tree *ast.FileNode, tokens int, err error) {
	if tokens, err = countTokens(text); err != nil {
		return nil, 0, err
	}
	tree, err = parser.Parse(name, strings.NewReader(text), reporter.NewHandler(nil))
	return tree, tokens, err
}

// options gives an element's options as they were written.
func (s *sourceFile) options(element proto.Message) []option {
	var options []option
	for _, written := range uninterpreted(element) {
		options = append(options, s.option(written))
	}
	switch element := element.(type) {
	case *descriptorpb.DescriptorProto:
		if s.mapEntries[s.MessageNode(element)] {
			options = append(options, option{"map_entry", scalar("true")})
		}
	case *descriptorpb.FieldDescriptorProto:
		last := []string{"default", "json_name"}
		slices.SortStableFunc(options, func(a, b option) int {
			return cmp.Compare(slices.Index(last, a.name), slices.Index(last, b.name))
		})
	}
	return options
}

func (s *sourceFile) option(written *descriptorpb.UninterpretedOption) option {
	node := s.OptionNode(written).(*ast.OptionNode)
	return option{optionName(node.Name), s.value(node.Val)}
}

func optionName(name *ast.OptionNameNode) string {
	parts := make([]string, len(name.Parts))
	for i, part := range name.Parts {
		parts[i] = part.Value()
	}
	return strings.Join(parts, ".")
}

func (s *sourceFile) value(node ast.ValueNode) value {
	switch node := node.(type) {
	case ast.StringValueNode:
		return scalar(quote(node.AsString()))
	case *ast.NegativeIntLiteralNode:
		return scalar("-" + s.AST().NodeInfo(node.Uint).RawText())
	case *ast.SignedFloatLiteralNode:
		return scalar(string(node.Sign.Rune) + s.AST().NodeInfo(node.Float).RawText())
	case *ast.ArrayLiteralNode:
		items := make(list, len(node.Elements))
		for i, item := range node.Elements {
			items[i] = s.value(item)
		}
		return items
	case *ast.MessageLiteralNode:
		var fields literal
		for _, field := range node.Elements {
			fields = fields.with(field.Name.Value(), s.value(field.Val))
		}
		return fields
	}
	return scalar(s.AST().NodeInfo(node).RawText())
}
