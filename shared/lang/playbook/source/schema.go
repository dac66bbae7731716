package source

import (
	"slices"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
)

var keywords = []string{
	"type", "description", "default", "enum", "const", "examples", "title", "format", "pattern", "deprecated",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
	"items", "prefixItems", "contains", "minContains", "maxContains", "minItems", "maxItems", "uniqueItems",
	"properties", "required", "additionalProperties", "patternProperties", "propertyNames", "minProperties", "maxProperties",
	"dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties",
	"anyOf", "oneOf", "allOf", "not", "if", "then", "else",
	"$schema", "$ref", "$defs", "$comment", "readOnly", "writeOnly", "contentMediaType", "contentEncoding",
}

var (
	typeNames  = []string{"string", "integer", "number", "boolean", "array", "object", "null"}
	otherNames = map[string]string{"int": "integer", "bool": "boolean", "float": "number", "list": "array", "map": "object", "str": "string"}
	textType   = &expr.Type{Kinds: expr.KindString}
)

// Schema reads a JSON Schema and compiles it. A misspelt keyword is a fault,
// because it would constrain nothing. Keys in extra are the caller's to read.
// The compiled schema is nil if the node is absent or wrong.
func (n Node) Schema(extra ...string) (map[string]any, *value.Schema) {
	if !n.Exists() {
		return nil, nil
	}
	before := len(n.file.Faults)
	if !n.IsMap() {
		n.Errorf("%s must be a JSON Schema, such as {type: string}", n.name)
		return map[string]any{}, nil
	}
	schema := n.schema(extra)
	if len(n.file.Faults) > before {
		return map[string]any{}, nil
	}
	// Without their notes, most schemas are the same few, and are compiled once.
	bare := make(map[string]any, len(schema))
	for key, v := range schema {
		if key != "description" && key != "default" {
			bare[key] = v
		}
	}
	compiled, err := value.CompileStrictSchema(bare)
	if err != nil {
		n.Errorf("%s is %v", n.name, err)
	}
	return schema, compiled
}

func (n Node) subschema() any {
	if n.IsMap() {
		return n.schema(nil)
	}
	return n.Value(nil)
}

func (n Node) schema(extra []string) map[string]any {
	schema := map[string]any{}
	var samples []Entry
	for _, entry := range n.Entries() {
		switch key, val := entry.Name, entry.Value; key {
		case "default", "const", "enum", "examples":
			samples = append(samples, entry)
		case "type":
			schema[key] = val.schemaType()
		case "description", "title", "pattern":
			schema[key], _ = val.scalar("text")
		case "required":
			if !val.IsList() {
				entry.Key.Errorf("required lists an object's properties; an input is required unless it has a default, which may be null")
			}
			schema[key] = val.Value(&expr.Type{Kinds: expr.KindList, Item: textType})
		case "properties", "patternProperties", "dependentSchemas", "$defs":
			inner := map[string]any{}
			for _, entry := range val.Entries() {
				inner[entry.Name] = entry.Value.subschema()
			}
			schema[key] = inner
		case "anyOf", "oneOf", "allOf", "prefixItems":
			inner := []any{}
			for _, item := range val.List() {
				inner = append(inner, item.subschema())
			}
			schema[key] = inner
		case "dependentRequired":
			schema[key] = val.Value(nil)
		default:
			if slices.Contains(keywords, key) {
				schema[key] = val.subschema()
			} else if !slices.Contains(extra, key) {
				entry.Key.Errorf("JSON Schema has no keyword %q%s", key, value.Suggest(key, slices.Concat(keywords, extra)))
			}
		}
	}
	if len(samples) > 0 {
		own := expr.TypeOf(schema)
		for _, entry := range samples {
			want := own
			if entry.Name == "enum" || entry.Name == "examples" {
				want = &expr.Type{Kinds: expr.KindList, Item: own}
			}
			schema[entry.Name] = entry.Value.Value(want)
		}
	}
	return schema
}

func (n Node) schemaType() any {
	var names []any
	for _, item := range n.OneOrMore() {
		switch name := item.yaml.Value; {
		case name == "null":
			names = append(names, name)
		case otherNames[name] != "":
			item.Errorf("JSON Schema calls this type %q", otherNames[name])
		default:
			names = append(names, item.OneOf(typeNames...))
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return names
}
