package avro

// Definitions returns the full names of the types that a schema's text defines, the outermost first.
func Definitions(text string) ([]string, error) {
	p := newParser()
	root, err := p.parse(text)
	if err != nil {
		return nil, err
	}
	var names []string
	if root.kind.named() {
		names = append(names, root.fullName())
	}
	for _, named := range p.order {
		if named != root {
			names = append(names, named.fullName())
		}
	}
	return names, nil
}
