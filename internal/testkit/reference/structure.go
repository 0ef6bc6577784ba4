package reference

import "reflect"

// defaultOf returns a new value of a type, with Kafka's defaults if it is one of
// kmsg's structures.
func defaultOf(t reflect.Type) reflect.Value {
	pointer := reflect.New(t)
	if structure, ok := pointer.Interface().(interface{ Default() }); ok {
		structure.Default()
	}
	return pointer.Elem()
}

// nested returns the type of the structures that a field holds, whether as a
// list, by pointer or in place, or nil if it holds plain values.
func nested(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return t
}

// structures returns the structures that a field holds.
func structures(v reflect.Value) []reflect.Value {
	if v.Kind() != reflect.Slice {
		if v = reflect.Indirect(v); !v.IsValid() {
			return nil
		}
		return []reflect.Value{v}
	}
	items := make([]reflect.Value, v.Len())
	for i := range items {
		items[i] = v.Index(i)
	}
	return items
}

// pathTo returns the fields that lead from a structure to the nearest field of
// a name, that field included, or nil.
func pathTo(t reflect.Type, name string) []string {
	if _, ok := t.FieldByName(name); ok {
		return []string{name}
	}
	var nearest []string
	for i := range t.NumField() {
		inner := nested(t.Field(i).Type)
		if inner == nil {
			continue
		}
		if path := pathTo(inner, name); path != nil && (nearest == nil || len(path)+1 < len(nearest)) {
			nearest = append([]string{t.Field(i).Name}, path...)
		}
	}
	return nearest
}
