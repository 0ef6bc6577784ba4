package jsonschema

import (
	"cmp"
	"slices"
	"strconv"
)

// contentModel says what an object or an array allows beyond the members that it declares:
// anything (open), nothing (closed), or what fits a schema (partially open).
type contentModel struct {
	open    bool
	partial *node
}

func (c *comparison) contentModel(additional, unevaluated *node) contentModel {
	switch {
	case additional.is(false):
		return contentModel{}
	case additional != nil && !additional.is(true):
		return contentModel{partial: additional}
	case unevaluated == nil || c.shape(unevaluated).kind == anything:
		return contentModel{open: true}
	case unevaluated.is(false):
		return contentModel{}
	}
	return contentModel{partial: unevaluated}
}

func (c *comparison) modelForProperty(rules *objectRules, name string) contentModel {
	for _, p := range rules.patterns {
		if c.err != nil || c.match(p.pattern, name) {
			return contentModel{partial: p.schema}
		}
	}
	model := c.contentModel(rules.additional, rules.unevaluated)
	// Confluent's rules take an object with patterns as closed to the names that match none.
	model.open = model.open && len(rules.patterns) == 0
	return model
}

// removed judges a member that only the writer declares. Member is "PROPERTY" or "ITEM".
func (c *comparison) removed(member string, reader contentModel, writer *node) []finding {
	switch {
	case reader.partial != nil:
		if findings := c.nodes(reader.partial, writer); findings != nil {
			return slices.Concat(findings, found(member+"_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL",
				"the reader does not declare this, and its partially open content model does not allow what the writer has"))
		}
	case !reader.open && !writer.is(false):
		return found(member+"_REMOVED_FROM_CLOSED_CONTENT_MODEL", "the reader has a closed content model and lacks what the writer declares")
	}
	return nil
}

// added judges a member that only the reader declares. ErrorType is for a writer that is open.
func (c *comparison) added(member, errorType string, reader *node, writer contentModel) []finding {
	switch {
	case writer.partial != nil:
		if findings := c.nodes(reader, writer.partial); findings != nil {
			return slices.Concat(findings, found(member+"_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL",
				"the reader declares this, and does not allow all that the writer's partially open content model does"))
		}
	case writer.open && c.shape(reader).kind != anything:
		return found(errorType+"_ADDED_TO_OPEN_CONTENT_MODEL", "the reader declares this, and the writer has an open content model, so it may have any value here")
	}
	return nil
}

// undeclared compares a keyword such as additionalProperties.
func (c *comparison) undeclared(keyword string, reader, writer *node) []finding {
	switch {
	case reader == nil || reader.is(true) || writer.is(false):
		return nil
	case reader.is(false):
		return at(keyword, found(upperSnake(keyword)+"_REMOVED", "the writer allows these and the reader does not"))
	case writer == nil || writer.is(true):
		return at(keyword, found(upperSnake(keyword)+"_NARROWED", "the writer allows any of these, and the reader only what fits its schema"))
	}
	return at(keyword, c.nodes(reader, writer))
}

func (c *comparison) arrays(reader, writer *arrayRules) []finding {
	readerAdditional, writerAdditional := cmp.Or(reader.additional, reader.idleAdditional), cmp.Or(writer.additional, writer.idleAdditional)
	var findings []finding
	switch {
	case reader.items == nil:
	case writer.items == nil:
		findings = at("items", found("SCHEMA_ADDED", onlyReader))
	default:
		findings = at("items", c.nodes(reader.items, writer.items))
	}
	for i := 0; i < max(len(reader.tuple), len(writer.tuple)) && c.spend(1); i++ {
		var inner []finding
		switch {
		case i >= len(reader.tuple):
			inner = c.removed("ITEM", c.contentModel(readerAdditional, reader.unevaluated), writer.tuple[i])
		case i >= len(writer.tuple):
			inner = c.added("ITEM", "ITEM", reader.tuple[i], c.contentModel(writerAdditional, writer.unevaluated))
		default:
			inner = c.nodes(reader.tuple[i], writer.tuple[i])
		}
		findings = append(findings, at("items/"+strconv.Itoa(i), inner)...)
	}
	if reader.unique && !writer.unique {
		findings = append(findings, at("uniqueItems", found("UNIQUE_ITEMS_ADDED", onlyReader))...)
	}
	return slices.Concat(findings,
		c.undeclared("additionalItems", readerAdditional, writerAdditional),
		c.undeclared("unevaluatedItems", reader.unevaluated, writer.unevaluated),
		compareBounds("minItems", "maxItems", reader.count, writer.count),
		compareBounds("minContains", "maxContains", reader.matches, writer.matches))
}

func (c *comparison) objects(reader, writer *objectRules) []finding {
	if !c.spend(len(reader.properties) + len(writer.properties) + len(reader.required) + len(writer.required)) {
		return nil
	}
	var required, properties []finding
	readerRequires, writerRequires := setOf(reader.required), setOf(writer.required)
	for _, name := range sortedKeys(reader.properties) {
		read, written := reader.properties[name], writer.properties[name]
		_, hasDefault := read.keyword("default")
		if written == nil {
			properties = append(properties, at(name, c.addedProperty(read, c.modelForProperty(writer, name), readerRequires[name], hasDefault))...)
			continue
		}
		if readerRequires[name] && !writerRequires[name] && !hasDefault {
			required = append(required, at(name, found("REQUIRED_ATTRIBUTE_ADDED", "the reader requires this without a default, and the writer may leave it out"))...)
		}
		properties = append(properties, at(name, c.nodes(read, written))...)
	}
	for _, name := range sortedKeys(writer.properties) {
		if reader.properties[name] == nil {
			properties = append(properties, at(name, c.removed("PROPERTY", c.modelForProperty(reader, name), writer.properties[name]))...)
		}
	}
	return slices.Concat(at("required", required), at("properties", properties),
		at("dependencies", c.dependencies(reader, writer)),
		c.undeclared("additionalProperties", reader.additional, writer.additional),
		c.undeclared("unevaluatedProperties", reader.unevaluated, writer.unevaluated),
		compareBounds("minProperties", "maxProperties", reader.count, writer.count))
}

func (c *comparison) addedProperty(reader *node, writer contentModel, required, hasDefault bool) []finding {
	errorType := "OPTIONAL_PROPERTY"
	switch {
	case required && hasDefault:
		errorType = "REQUIRED_PROPERTY_WITH_DEFAULT"
	case required:
		errorType = "REQUIRED_PROPERTY"
	}
	findings := c.added("PROPERTY", errorType, reader, writer)
	if required && !hasDefault && !writer.open {
		return append(findings, found("REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL", "the reader requires this without a default, and the writer lacks it")...)
	}
	return findings
}

func (c *comparison) dependencies(reader, writer *objectRules) []finding {
	var findings []finding
	for _, name := range sortedKeys(reader.dependentRequired) {
		written, present := writer.dependentRequired[name]
		c.spend(1 + len(written) + len(reader.dependentRequired[name]))
		readerNeeds, writerHas := setOf(reader.dependentRequired[name]), setOf(written)
		errorType := "DEPENDENCY_ARRAY_CHANGED"
		switch {
		case c.includes(writerHas, readerNeeds):
			continue
		case !present:
			errorType = "DEPENDENCY_ARRAY_ADDED"
		case c.includes(readerNeeds, writerHas):
			errorType = "DEPENDENCY_ARRAY_EXTENDED"
		}
		findings = append(findings, at(name, found(errorType, "the reader requires properties along with this one that the writer does not"))...)
	}
	for _, name := range sortedKeys(reader.dependentSchemas) {
		if written := writer.dependentSchemas[name]; c.spend(1) && written != nil {
			findings = append(findings, at(name, c.nodes(reader.dependentSchemas[name], written))...)
		} else {
			findings = append(findings, at(name, found("DEPENDENCY_SCHEMA_ADDED", "the reader has a schema that depends on this property, and the writer does not"))...)
		}
	}
	return findings
}
