package value

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

type schemaKey struct {
	text   string
	strict bool
}

// schemas keeps what has been compiled. Making a cache fails only for a size below one.
var schemas, _ = lru.New[schemaKey, *Schema](4096)

// CompileSchema compiles a schema that a server or a model wrote. It never
// fetches a $ref. A pattern that RE2 cannot read, such as a look-ahead, is left
// for the server to enforce. A nil schema accepts everything.
func CompileSchema(schema map[string]any) (*Schema, error) { return compileSchema(schema, false) }

// CompileStrictSchema is for schemas that nobody else will enforce: it refuses
// patterns that RE2 cannot read, and "format" is checked.
func CompileStrictSchema(schema map[string]any) (*Schema, error) { return compileSchema(schema, true) }

func compileSchema(schema map[string]any, strict bool) (*Schema, error) {
	text, err := Encode(schema)
	if err != nil {
		return nil, err
	}
	key := schemaKey{string(text), strict}
	if s, ok := schemas.Get(key); ok {
		return s, nil
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(key.text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	if strict {
		compiler.AssertFormat()
	} else {
		compiler.UseRegexpEngine(lenientPattern)
	}
	const location = "writ:///schema"
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, fmt.Errorf("not a valid JSON Schema: %w", summarise(faultsOf(invalid.Err, doc)))
	} else if err != nil {
		return nil, fmt.Errorf("not a valid JSON Schema: %s", strings.ReplaceAll(err.Error(), location, ""))
	}
	s := &Schema{compiled}
	schemas.Add(key, s)
	return s, nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref may only point inside its own schema")
}

func lenientPattern(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	return regexp.Compile("")
}

// Fault is one way in which a value breaks a schema.
type Fault struct {
	Path    []string // keys and indexes, from the top
	Keyword string   // such as "required" or "enum"
	Message string   // reads on from the field's name: "must be at least 1"
}

func (f Fault) String() string { return f.Under("") }

// Under words the fault for a value that is itself called name.
func (f Fault) Under(name string) string {
	name = PathText(name, f.Path)
	if name == "" {
		return "the value " + f.Message
	}
	return fmt.Sprintf("%q %s", name, f.Message)
}

// PathText spells a path of keys and indexes below a name, as in hosts[3].size.
func PathText(name string, path []string) string {
	for _, key := range path {
		switch {
		case key != "" && strings.Trim(key, "0123456789") == "":
			name += "[" + key + "]"
		case name == "":
			name = key
		default:
			name += "." + key
		}
	}
	return name
}

// Faults lists what is wrong with v. An Unknown fits any schema.
func (s *Schema) Faults(v any) []Fault {
	err := s.compiled.Validate(v)
	if err == nil {
		return nil
	}
	return faultsOf(err, v)
}

// Validate gives the faults of v in one line, which names fields and never
// shows a value.
func (s *Schema) Validate(v any) error { return summarise(s.Faults(v)) }

func summarise(faults []Fault) error {
	if len(faults) == 0 {
		return nil
	}
	var lines []string
	for _, fault := range faults[:min(3, len(faults))] {
		lines = append(lines, fault.String())
	}
	if more := len(faults) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(slices.Compact(lines), "; "))
}
