package web

// name returns a wildcard of the route. Browsers and the mux drop or merge the
// segments "", ".", ".." and "/", however they are escaped, so a path may have
// "-" in their place and the name itself in the parameter "name".
func (v *visit) name(wildcard string) string {
	inPath, query := v.request.PathValue(wildcard), v.request.URL.Query()
	if inPath == "-" && query.Has("name") {
		return query.Get("name")
	}
	return inPath
}
