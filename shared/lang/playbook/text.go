package playbook

import (
	"maps"
	"slices"
)

// Read gives values together with others that came as text, each read by its
// field's type. A name that is no field stays text, for Bind to refuse.
func (in Inputs) Read(values map[string]any, texts map[string]string) (map[string]any, error) {
	all := make(map[string]any, len(values)+len(texts))
	maps.Copy(all, values)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		all[name] = texts[name]
		if i := slices.IndexFunc(in, func(field *Input) bool { return field.Name == name }); i >= 0 {
			var err error
			if all[name], err = in[i].FromText(texts[name]); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}
