package schemas

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
	"writ/shared/lang/catalog"
	"writ/shared/lang/playbook/source"
	"writ/test/manual"
)

func kindOf(path string) string {
	if strings.HasSuffix(path, ".lock.json") {
		return "lock"
	}
	for folder, kind := range map[string]string{
		"playbooks/": "playbook", "servers/": "server", "policies/": "policy", "agents/": "agent", "environments/": "environment",
	} {
		if strings.Contains(path, folder) {
			return kind
		}
	}
	return ""
}

// manualsFiles gives the manual's workspace, and the files of its other pages that have names of their own.
func manualsFiles(t *testing.T) map[string][]byte {
	t.Helper()
	m, files := manual.Read(t, ".."), map[string][]byte{}
	for _, b := range m.Blocks {
		maps.Copy(files, b.Files())
	}
	maps.Copy(files, m.Workspace())
	return files
}

func checkerSamples(t *testing.T) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for _, name := range []string{"registry.txt", "clean.txt"} {
		archive, err := txtar.ParseFile("../shared/lang/check/testdata/" + name)
		require.NoError(t, err)
		for _, f := range archive.Files {
			files[f.Name] = f.Data
		}
	}
	return files
}

func eachMap(v any, visit func(map[string]any)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			eachMap(item, visit)
		}
	case map[string]any:
		visit(v)
		for _, item := range v {
			eachMap(item, visit)
		}
	}
}

var (
	unknownKey  = regexp.MustCompile(`has no key "zzzzzz"; it takes (.*)`)
	leadingZero = regexp.MustCompile(`: (0\d+)`)
)

// TestSchemasAgreeWithTheParser adds a key to, and takes each key from, every
// map of some valid files.
func TestSchemasAgreeWithTheParser(t *testing.T) {
	for _, files := range []map[string][]byte{manualsFiles(t), checkerSamples(t)} {
		for path, data := range files {
			if kindOf(path) == "" || !catalog.Holds(path) {
				continue
			}
			text, err := FS.ReadFile(kindOf(path) + ".json")
			require.NoError(t, err)
			decoded, err := value.Decode(text)
			require.NoError(t, err)
			schema, err := value.CompileStrictSchema(decoded.(map[string]any))
			require.NoError(t, err)
			doc := source.Open(path, leadingZero.ReplaceAll(data, []byte(`: "$1"`))).Root.Value(nil)
			require.NoError(t, schema.Validate(doc), path)
			if kindOf(path) == "lock" {
				continue
			}
			parse := func() string {
				changed := maps.Clone(files)
				maps.DeleteFunc(changed, func(other string, _ []byte) bool { return kindOf(other) != "server" })
				changed[path], err = value.Encode(doc)
				require.NoError(t, err)
				_, faults := catalog.Parse(changed)
				return faults.Error()
			}
			eachMap(doc, func(m map[string]any) {
				m["zzzzzz"] = "1"
				faults := parse()
				if found := unknownKey.FindStringSubmatch(faults); found != nil {
					assert.Error(t, schema.Validate(doc), "%s: only the parser refuses %v", path, m)
					for key := range strings.SplitSeq(found[1], ", ") {
						assert.Contains(t, string(text), `"`+key+`": {`, path)
					}
				} else if faults == "" {
					assert.NoError(t, schema.Validate(doc), "%s: only the schema refuses %v", path, m)
				}
				delete(m, "zzzzzz")
				for _, key := range slices.Sorted(maps.Keys(m)) {
					value := m[key]
					delete(m, key)
					if schema.Validate(doc) != nil {
						assert.NotEmpty(t, parse(), "%s: only the schema needs %s", path, key)
					}
					m[key] = value
				}
			})
		}
	}
}
