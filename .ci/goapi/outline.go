package main

import (
	"fmt"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// outline is a module's API as the source of one package, without bodies or
// unexported members. A public name, such as storage.Log, becomes Storage_Log.
// Any other type that the API reaches gets an unexported name, so that apidiff
// holds it to its members and lets it be renamed or moved.
type outline struct {
	*module
	// packages maps the mark that stands for a package in a type's text to that package.
	packages map[string]*types.Package
	imports  map[string]bool
	// declarations are by name. An empty one is being written.
	declarations map[string]string
}

func outlineOf(m *module) ([]byte, error) {
	o := &outline{m, map[string]*types.Package{}, map[string]bool{}, map[string]string{}}
	for _, path := range m.public {
		p, err := m.Import(path)
		if err != nil {
			return nil, err
		}
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				o.declare(p.Scope().Lookup(name))
			}
		}
	}
	var source strings.Builder
	source.WriteString("// The exported Go API, as one package. Written by .ci/promises renew.\npackage api\n\nimport (\n")
	for _, path := range slices.Sorted(maps.Keys(o.imports)) {
		fmt.Fprintf(&source, "%q\n", path)
	}
	source.WriteString(")\n")
	for _, name := range slices.Sorted(maps.Keys(o.declarations)) {
		source.WriteString("\n" + o.declarations[name] + "\n")
	}
	return format.Source([]byte(source.String()))
}

// declare writes an object and all that it reaches, and returns its name in the outline.
func (o *outline) declare(object types.Object) string {
	path := strings.TrimPrefix(strings.TrimPrefix(object.Pkg().Path(), o.path), "/")
	name := strings.NewReplacer("/", "_", "-", "_").Replace(path) + "_" + object.Name()
	if object.Exported() && !isInternal(object.Pkg().Path()) {
		name = strings.ToUpper(name[:1]) + name[1:]
	}
	if _, begun := o.declarations[name]; !begun {
		o.declarations[name] = ""
		o.declarations[name] = o.declaration(name, object)
	}
	return name
}

func (o *outline) declaration(name string, object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		kind := o.text(object.Type())
		if strings.HasPrefix(kind, "untyped ") {
			kind = ""
		}
		return fmt.Sprintf("const %s %s = %s", name, kind, object.Val().ExactString())
	case *types.Var:
		return fmt.Sprintf("var %s %s", name, o.text(object.Type()))
	case *types.Func:
		return "func " + name + o.signature(object)
	}
	if alias, ok := object.Type().(*types.Alias); ok {
		declared, _ := o.typeParameters(alias.TypeParams())
		return fmt.Sprintf("type %s%s = %s", name, declared, o.text(alias.Rhs()))
	}
	named := object.Type().(*types.Named)
	declared, _ := o.typeParameters(named.TypeParams())
	lines := []string{fmt.Sprintf("type %s%s %s", name, declared, o.structure(named.Underlying()))}
	for _, method := range slices.SortedFunc(named.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }) {
		if method.Exported() {
			receiver := name
			if _, pointer := method.Signature().Recv().Type().(*types.Pointer); pointer {
				receiver = "*" + name
			}
			_, listed := o.typeParameters(method.Signature().RecvTypeParams())
			lines = append(lines, fmt.Sprintf("func (%s%s) %s%s", receiver, listed, method.Name(), o.signature(method)))
		}
	}
	return strings.Join(lines, "\n\n")
}

func (o *outline) signature(f *types.Func) string {
	return strings.TrimPrefix(o.text(f.Type()), "func")
}

// typeParameters returns a list with its constraints, and without.
func (o *outline) typeParameters(list *types.TypeParamList) (declared, listed string) {
	if list.Len() == 0 {
		return "", ""
	}
	for parameter := range list.TypeParams() {
		declared += parameter.Obj().Name() + " " + o.text(parameter.Constraint()) + ","
		listed += parameter.Obj().Name() + ","
	}
	return "[" + declared + "]", "[" + listed + "]"
}

// structure keeps of unexported members only what a user could notice: that a
// struct cannot be compared, or an interface implemented.
func (o *outline) structure(t types.Type) string {
	var members []string
	switch t := t.(type) {
	case *types.Struct:
		equatable := true
		for field := range t.Fields() {
			switch {
			case field.Embedded():
				embedded := o.text(field.Type())
				// An internal type may be renamed, but not the field that it names.
				if members = append(members, embedded); field.Exported() && strings.Contains(embedded, "internal_") {
					members = append(members, field.Name()+" "+embedded)
				}
			case field.Exported():
				members = append(members, field.Name()+" "+o.text(field.Type()))
			default:
				equatable = equatable && types.Comparable(field.Type())
			}
		}
		if !equatable {
			members = append(members, "_ [0]func()")
		}
		return "struct {\n" + strings.Join(members, "\n") + "\n}"
	case *types.Interface:
		if !t.IsMethodSet() {
			break
		}
		for method := range t.Methods() {
			if method.Exported() {
				members = append(members, method.Name()+o.signature(method))
			} else {
				members = append(members, method.Name()+"()")
			}
		}
		return "interface {\n" + strings.Join(members, "\n") + "\n}"
	}
	return o.text(t)
}

var markedName = regexp.MustCompile(`(<[^<> ]+>)\.(\w+)`)

// text returns a type as the outline spells it, and declares the module's types in it.
func (o *outline) text(t types.Type) string {
	marked := types.TypeString(t, func(p *types.Package) string {
		if !o.owns(p) {
			o.imports[p.Path()] = true
			return p.Name()
		}
		mark := "<" + p.Path() + ">"
		o.packages[mark] = p
		return mark
	})
	return markedName.ReplaceAllStringFunc(marked, func(name string) string {
		parts := markedName.FindStringSubmatch(name)
		return o.declare(o.packages[parts[1]].Scope().Lookup(parts[2]))
	})
}
