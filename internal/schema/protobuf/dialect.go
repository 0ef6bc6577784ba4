package protobuf

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"

	"github.com/klamm/klamm/internal/schema"
)

// Confluent's registry and serializers write some text that protoc refuses, and so protocompile too.
// This file turns that into standard Protobuf.

// repeatListOptions rewrites `(meta).tags = ["a", "b"]` to set the option once for each item.
// It is for a text that does not parse as it is.
func repeatListOptions(text string) string {
	const quoted = `"(?:[^"\\\n]|\\.)*"`
	const item = quoted + `|[\w.+-]+|\{(?:` + quoted + `|[^{}"])*\}`
	items := regexp.MustCompile(item)
	options := regexp.MustCompile(`(\boption\s*)?(\([\w.]+\)[\w.]*\s*=)\s*\[((?:\s*(?:` + item + `)\s*,)*\s*(?:` + item + `))\s*\]`)
	room := schema.MaxBytes - len(text)
	return options.ReplaceAllStringFunc(text, func(match string) string {
		parts := options.FindStringSubmatch(match)
		keyword, name, values := parts[1], parts[2], items.FindAllString(parts[3], -1)
		separator := ", " + name
		if keyword != "" {
			separator = "; option " + name
		}
		if room -= len(separator) * len(values); room < 0 {
			return match
		}
		return keyword + name + strings.Join(values, separator)
	})
}

// adaptFile drops repeated imports, and adapts the file's types.
func (s *sourceFile) adaptFile(file *ast.FileNode) error {
	proto3 := file.Syntax != nil && file.Syntax.Syntax.AsString() == "proto3"
	imported := map[string]bool{}
	var kept []ast.FileElement
	for _, declaration := range file.Decls {
		if node, ok := declaration.(*ast.ImportNode); ok {
			if imported[node.Name.AsString()] {
				continue
			}
			imported[node.Name.AsString()] = true
		}
		if err := s.adaptType(declaration, proto3, 1); err != nil {
			return err
		}
		kept = append(kept, declaration)
	}
	file.Decls = kept
	return nil
}

// adaptType hides the option map_entry, with which the Java serializer writes every map.
// It also puts a proto3 enum's zero first again, where normalizing sorted it behind negative numbers.
func (s *sourceFile) adaptType(node ast.Node, proto3 bool, depth int) error {
	switch node := node.(type) {
	case *ast.EnumNode:
		zero := slices.IndexFunc(node.Decls, func(declaration ast.EnumElement) bool {
			constant, ok := declaration.(*ast.EnumValueNode)
			return ok && constant.Number.Value() == uint64(0)
		})
		if proto3 && zero > 0 {
			node.Decls = slices.Concat(node.Decls[zero:zero+1], node.Decls[:zero], node.Decls[zero+1:])
		}
	case *ast.MessageNode:
		if depth > maxMessageNesting {
			return errMessageNesting()
		}
		var kept []ast.MessageElement
		for _, declaration := range node.Decls {
			if o, ok := declaration.(*ast.OptionNode); ok && optionName(o.Name) == "map_entry" {
				s.mapEntries[node] = o.Val.Value() == ast.Identifier("true")
				continue
			}
			if err := s.adaptType(declaration, proto3, depth+1); err != nil {
				return err
			}
			kept = append(kept, declaration)
		}
		node.Decls = kept
	}
	return nil
}
