package jsonschema

import (
	"net/url"
	"strings"
)

type draft int

const (
	draft4    draft = 4
	draft6    draft = 6
	draft7    draft = 7
	draft2019 draft = 2019
	draft2020 draft = 2020
)

// draftOf gives the draft whose meta-schema has this URI, or 0.
func draftOf(uri string) draft {
	_, rest, _ := strings.Cut(strings.TrimSuffix(uri, "#"), "://")
	switch rest {
	case "json-schema.org/draft-04/schema", "json-schema.org/schema":
		return draft4
	case "json-schema.org/draft-06/schema":
		return draft6
	case "json-schema.org/draft-07/schema":
		return draft7
	case "json-schema.org/draft/2019-09/schema":
		return draft2019
	case "json-schema.org/draft/2020-12/schema":
		return draft2020
	}
	return 0
}

// resource is a document, or a subschema with an $id: what references and anchors are relative to.
type resource struct {
	base    *url.URL
	draft   draft
	root    *node
	anchors map[string]*node
	// dynamicAnchors has $recursiveAnchor under the empty name.
	dynamicAnchors map[string]*node
}

// reference is a $ref, a $dynamicRef or a $recursiveRef.
type reference struct {
	from   *resource
	uri    string
	target *node
	// dynamic stays set only if the target has the dynamic anchor that the reference names.
	dynamic bool
	anchor  string
}

// node is a schema or a subschema. A keyword that is absent is nil.
type node struct {
	raw      any
	resource *resource
	// children are the subschemas that can apply, which those in $defs do only through a reference.
	children []*node
	// metaSchemaOf marks a draft's meta-schema, which accepts what compiles in that draft.
	metaSchemaOf draft

	references          []*reference
	types               []string
	enum, constant      set
	allOf, anyOf, oneOf []*node
	not                 *node
	condition           *node
	then, otherwise     *node

	// Each of these is nil unless one of its keywords is present.
	numbers *numberRules
	strings *stringRules
	arrays  *arrayRules
	objects *objectRules
}

// set holds names, or the identities of values.
type set map[string]bool

// bounds is a pair of keywords such as minItems and maxItems.
type bounds struct{ min, max *decimal }

type numberRules struct {
	inclusive, exclusive bounds
	multipleOf           *decimal
}

type stringRules struct {
	length  bounds
	pattern *pattern
}

type arrayRules struct {
	count  bounds
	unique bool
	// Either items applies to every item, or tuple to the first ones and additional to the rest.
	items      *node
	tuple      []*node
	additional *node
	// idleAdditional is additionalItems without a tuple. It applies to nothing, but Confluent's rules compare it.
	idleAdditional *node
	contains       *node
	matches        bounds
	unevaluated    *node
}

type objectRules struct {
	count             bounds
	required          []string
	properties        map[string]*node
	patterns          []patternProperty
	additional        *node
	names             *node
	dependentRequired map[string][]string
	dependentSchemas  map[string]*node
	unevaluated       *node
}

type patternProperty struct {
	pattern *pattern
	schema  *node
}

// is reports whether n is present and is written as this boolean.
func (n *node) is(value bool) bool { return n != nil && n.raw == value }

func (n *node) keyword(name string) (any, bool) {
	keywords, _ := n.raw.(object)
	value, ok := keywords[name]
	return value, ok
}
