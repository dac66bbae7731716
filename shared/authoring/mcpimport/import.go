// Package mcpimport turns the MCP settings of desktop clients and editors into registry entries.
package mcpimport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"writ/shared/base/secret"
	"writ/shared/base/value"
	"writ/shared/lang/catalog"
)

// imported is a server as desktop clients and editors write it.
type imported struct {
	Description string         `json:"description"`
	Type        string         `json:"type"`
	Transport   any            `json:"transport"`
	URL         string         `json:"url"`
	ServerURL   string         `json:"serverUrl"`
	HTTPURL     string         `json:"httpUrl"`
	Headers     map[string]any `json:"headers"`
	Command     string         `json:"command"`
	Args        []string       `json:"args"`
	Env         map[string]any `json:"env"`
	Disabled    bool           `json:"disabled"`
}

var (
	notInName = lazy(`[^a-z0-9_]+`)
	// Only a setting with such a name and such a value is copied. Any other may be a credential.
	plainName  = lazy(`(?i)(^|[_-])(region|profile|level|dir|path|root|port|host|mode|env|timeout|debug|only|tz|lang|accept|version)$`)
	plainValue = lazy(`^[\w ./\\:~,-]{0,200}$`)
	secretName = lazy(`(?i)token|secret|passw|pwd|credential|auth|key|sig\b`)
	// credential matches what gives a credential away in a command line or a URL, which cannot hold a reference.
	credential = lazy(`(?i)://[^/\s]*:[^/\s]*@|(token|secret|password|passwd|pwd|key|authorization|sig)["']?\s*[=:]\s*[^\s$]|` +
		`\b(sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|eyJ)[\w-]{12,}`)
	credentialFlag = lazy(`(?i)^--?[\w-]*(token|secret|password|key)$`)
	variable       = lazy(`\$\{[^}]*\}`)
)

// Servers turns the "mcpServers" or "servers" JSON of a desktop client or an editor into
// the files registry/servers/NAME.yaml. Values that may be credentials are never written: they
// become references, and secrets lists the names. Disabled servers are left out.
func Servers(mcpServersJSON []byte) (files map[string][]byte, secrets []string, err error) {
	var document struct {
		MCPServers, Servers map[string]imported
		MCP                 struct{ Servers map[string]imported }
	}
	// Editors allow comments and trailing commas. Standardize works in place.
	data, err := hujson.Standardize(slices.Clone(mcpServersJSON))
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	if err != nil {
		// The parser's message may quote the text, which may be a credential.
		where, _, _ := strings.Cut(err.Error(), "invalid literal")
		return nil, nil, fmt.Errorf("this is not the JSON of a list of servers: %s", strings.TrimRight(where, ": "))
	}
	files = map[string][]byte{}
	for _, servers := range []map[string]imported{document.MCPServers, document.Servers, document.MCP.Servers} {
		for _, title := range slices.Sorted(maps.Keys(servers)) {
			if servers[title].Disabled {
				continue
			}
			entry := &entryWriter{name: slug(title), secrets: secrets}
			path := "registry/servers/" + entry.name + ".yaml"
			if entry.name == "" || files[path] != nil {
				return nil, nil, fmt.Errorf("server %q: rename it, because %s cannot be its file", title, path)
			}
			if err := entry.write(title, servers[title]); err != nil {
				return nil, nil, fmt.Errorf("server %q: %w", title, err)
			}
			files[path], secrets = []byte(entry.String()), entry.secrets
		}
	}
	if len(files) == 0 {
		return nil, nil, errors.New(`found no enabled server under "mcpServers" or "servers"`)
	}
	if _, faults := catalog.Parse(files); faults.Err() != nil {
		return nil, nil, fmt.Errorf("the import would not pass `writ check`: %w", faults.Err())
	}
	slices.Sort(secrets)
	return files, secrets, nil
}

func slug(text string) string {
	return strings.Trim(notInName().ReplaceAllString(strings.ToLower(text), "-"), "-_")
}

// entryWriter writes values as JSON, which is YAML that no reader takes for another type.
type entryWriter struct {
	strings.Builder
	name string
	// secrets includes those of the servers before.
	secrets []string
}

func (w *entryWriter) line(format string, values ...any) {
	for i, val := range values {
		encoded, _ := value.Encode(val)
		// YAML takes this one character for a line break, where JSON does not.
		values[i] = strings.ReplaceAll(string(encoded), "\u0085", `\u0085`)
	}
	fmt.Fprintf(&w.Builder, format+"\n", values...)
}

func (w *entryWriter) write(title string, server imported) error {
	w.line("description: %s", cmp.Or(server.Description, title))
	address := cmp.Or(server.URL, server.ServerURL, server.HTTPURL)
	switch {
	case server.Command != "":
		return w.command(append([]string{server.Command}, server.Args...), server.Env)
	case address == "":
		return errors.New("it has neither a command nor a url")
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil || credential().MatchString(address) || variable().MatchString(address) {
		return errors.New("its url is malformed, or seems to hold a credential or a variable; write it out, move any credential to headers, and import again")
	}
	w.line("url: %s", address)
	if server.Type == "sse" || server.Transport == "sse" || server.Type == "" && strings.HasSuffix(parsed.Path, "/sse") {
		w.line("transport: sse")
	}
	if len(server.Headers) > 0 {
		w.line("auth:")
	}
	for name, val := range server.Headers {
		if strings.EqualFold(name, "Authorization") && strings.HasPrefix(value.Text(val), "Bearer ") {
			w.line("  bearer: {secret: %s}", w.secret("token"))
			delete(server.Headers, name)
		}
	}
	w.settings("  ", "headers", server.Headers)
	return nil
}

func (w *entryWriter) command(argv []string, env map[string]any) error {
	w.line("command:")
	for i, arg := range argv {
		// Commands run in the workspace's root.
		arg = strings.ReplaceAll(arg, "${workspaceFolder}", ".")
		if credential().MatchString(arg) || i > 0 && credentialFlag().MatchString(argv[i-1]) && !strings.HasPrefix(arg, "-") {
			return fmt.Errorf("argument %d seems to hold a credential, which would end up in git; move it to env and import again", i)
		}
		if variable().MatchString(arg) {
			w.line("  # Writ expands no variables: check the next argument.")
		}
		w.line("  - %s", arg)
	}
	w.settings("", "env", env)
	return nil
}

func (w *entryWriter) settings(indent, key string, values map[string]any) {
	if len(values) > 0 {
		w.line(indent + key + ":")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text := value.Text(values[name])
		if slices.Contains([]string{"", "true", "false", "0", "1"}, text) ||
			plainName().MatchString(name) && !secretName().MatchString(name) && plainValue().MatchString(text) && !credential().MatchString(text) {
			w.line(indent+"  %s: %s", name, text)
		} else {
			w.line(indent+"  %s: {secret: %s}", name, w.secret(name))
		}
	}
}

// secret numbers a name that is taken, or one credential would be sent in place of another.
func (w *entryWriter) secret(of string) string {
	want := w.name + "-" + strings.ReplaceAll(slug(of), "_", "-")
	name := want
	for n := 2; slices.ContainsFunc(w.secrets, func(taken string) bool { return secret.Variable(taken) == secret.Variable(name) }); n++ {
		name = fmt.Sprint(want, "-", n)
	}
	w.secrets = append(w.secrets, name)
	return name
}

// lazy keeps a pattern from being compiled at every start of the program.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
