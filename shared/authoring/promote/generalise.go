package promote

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/planning/planner"
	"writ/shared/service/api"
)

// draft is a plan being edited as YAML, which keeps its order and comments.
type draft struct {
	catalog *catalog.Catalog
	request string
	inputs  *yaml.Node
	// values holds this run's value of each input that is required.
	values map[string]any
}

// generalise gives the playbook, and the inputs with which it repeats the run.
func generalise(c *catalog.Catalog, r *api.Run) ([]byte, map[string]any, error) {
	var doc yaml.Node
	var given api.Object
	if err := errors.Join(yaml.Unmarshal([]byte(r.Plan.Source), &doc), given.UnmarshalJSON(r.Inputs)); err != nil {
		return nil, nil, err
	}
	top := doc.Content[0]
	d := &draft{catalog: c, request: r.Request, inputs: take(top, "inputs"), values: map[string]any{}}
	if d.inputs == nil || d.inputs.Kind != yaml.MappingNode {
		d.inputs = &yaml.Node{Kind: yaml.MappingNode}
	}
	for pair := range slices.Chunk(d.inputs.Content, 2) {
		if name := pair[0].Value; get(pair[1], "default") == nil || d.named(given[name]) {
			take(pair[1], "default")
			d.values[name] = given[name]
		}
	}
	d.lift(top)

	head := []*yaml.Node{node("description"), cmp.Or(take(top, "description"), node(r.Explanation))}
	// A child's request is its parent's goal, which quotes results.
	if take(top, "examples"); r.Parent == "" {
		head = append(head, node("examples"), node([]string{r.Request}))
	}
	if len(d.inputs.Content) > 0 {
		d.inputs.Style, head = 0, append(head, node("inputs"), d.inputs)
	}
	top.Style, top.Content = 0, append(head, top.Content...)
	text, err := encode(&doc)
	return text, d.values, err
}

// named reports whether a value is the request's own, so that the next request will have another.
func (d *draft) named(val any) bool {
	if list, ok := val.([]any); ok {
		return len(list) > 0 && !slices.ContainsFunc(list, func(item any) bool { return !d.named(item) })
	}
	return planner.Holds(d.request, value.Text(val))
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// lift makes an input of each text argument that the request named. Code stays as it is.
func (d *draft) lift(n *yaml.Node) {
	if call, with := get(n, "call"), get(n, "with"); call != nil && with != nil && with.Kind == yaml.MappingNode {
		server, name, _ := strings.Cut(call.Value, ".")
		if tool, err := d.catalog.Tool(server, name); err == nil {
			for pair := range slices.Chunk(with.Content, 2) {
				if !slices.Contains(tool.Code, pair[0].Value) {
					d.liftValue(pair[0].Value, pair[1], tool)
				}
			}
		}
		return
	}
	for _, inner := range n.Content {
		d.lift(inner)
	}
}

// liftValue names an input after the nearest key, however deep its value lies.
func (d *draft) liftValue(key string, value *yaml.Node, tool *catalog.Tool) {
	for i, inner := range value.Content {
		if value.Kind != yaml.MappingNode {
			d.liftValue(key, inner, tool)
		} else if i%2 == 1 {
			d.liftValue(value.Content[i-1].Value, inner, tool)
		}
	}
	if value.Tag == "!!str" && d.named(value.Value) && identifier.MatchString(key) && !strings.Contains(value.Value, "${{") {
		value.Value, value.Style = "${{ inputs."+d.input(key, value.Value, tool)+" }}", 0
	}
}

// input names the input that has a value, adding one for the tool's argument if none has.
func (d *draft) input(arg, val string, tool *catalog.Tool) string {
	for _, name := range slices.Sorted(maps.Keys(d.values)) {
		if d.values[name] == val && identifier.MatchString(name) {
			return name
		}
	}
	name := arg
	for n := int64(2); get(d.inputs, name) != nil; n++ {
		name = arg + "_" + value.Text(n)
	}
	properties, _ := tool.InputSchema["properties"].(map[string]any)
	own, _ := properties[arg].(map[string]any)
	schema := map[string]any{"type": "string"}
	for _, keyword := range []string{"enum", "pattern", "description"} {
		if own[keyword] != nil {
			schema[keyword] = own[keyword]
		}
	}
	d.inputs.Content, d.values[name] = append(d.inputs.Content, node(name), node(schema)), val
	return name
}

func find(m *yaml.Node, key string) int {
	for i := 0; m.Kind == yaml.MappingNode && i < len(m.Content); i += 2 {
		if m.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func get(m *yaml.Node, key string) *yaml.Node {
	if i := find(m, key); i >= 0 {
		return m.Content[i+1]
	}
	return nil
}

// take is get, and removes the key.
func take(m *yaml.Node, key string) *yaml.Node {
	value := get(m, key)
	if i := find(m, key); i >= 0 {
		m.Content = slices.Delete(m.Content, i, i+2)
	}
	return value
}

// node encodes a JSON value, which cannot fail.
func node(v any) *yaml.Node {
	n := &yaml.Node{}
	_ = n.Encode(v)
	return n
}

func encode(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(v), encoder.Close())
	return text.Bytes(), err
}
