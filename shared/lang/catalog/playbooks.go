package catalog

import (
	"fmt"
	"sync"

	"writ/shared/base/value"
	"writ/shared/lang/expr"
	"writ/shared/lang/playbook"
)

// entry is a playbook that is parsed when it is first asked for.
type entry struct {
	parse func() (*playbook.Playbook, playbook.Diagnostics)
	// inputs parses on its own, so that playbooks which name each other do not deadlock.
	inputs func() *expr.Type
}

func (c *Catalog) addPlaybook(name, path string) {
	c.playbooks[name] = &entry{
		parse: sync.OnceValues(func() (*playbook.Playbook, playbook.Diagnostics) {
			return playbook.Parse(name, path, c.files[path], c)
		}),
		inputs: sync.OnceValue(func() *expr.Type { return playbook.ParseInputs(c.files[path]).Type() }),
	}
}

// Playbook finds a playbook. If its file has errors, they are the error.
func (c *Catalog) Playbook(name string) (*playbook.Playbook, error) {
	e, ok := c.playbooks[name]
	if !ok {
		hint := value.Suggest(name, c.PlaybookNames())
		if c.playbooks[stem(name)] != nil {
			hint = fmt.Sprintf("; give its name, %s, and not its file", stem(name))
		}
		return nil, notFound(fmt.Sprintf("there is no playbook %q%s", name, hint))
	}
	pb, faults := e.parse()
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return pb, nil
}

// Partial gives as much of a playbook as could be read, for checking only. It
// is nil if there is no such playbook.
func (c *Catalog) Partial(name string) *playbook.Playbook {
	e, ok := c.playbooks[name]
	if !ok {
		return nil
	}
	pb, _ := e.parse()
	return pb
}

// PlaybookNames lists the playbooks in order.
func (c *Catalog) PlaybookNames() []string { return names(c.playbooks) }

// ParsePlaybook reads a playbook, in YAML or JSON, that is no part of the
// catalog but uses its tools. Its diagnostics give name as their file.
func (c *Catalog) ParsePlaybook(name string, source []byte) (*playbook.Playbook, playbook.Diagnostics) {
	return playbook.Parse(name, name, source, c)
}

// ArgumentsType gives the type of a tool's arguments, or nil if there is no such tool.
func (c *Catalog) ArgumentsType(server, tool string) *expr.Type {
	if s := c.Servers[server]; s != nil && s.Tools[tool] != nil {
		return s.Tools[tool].ArgumentsType()
	}
	return nil
}

// InputsType gives the type of a playbook's inputs, or nil if there is no such playbook.
func (c *Catalog) InputsType(name string) *expr.Type {
	if e, ok := c.playbooks[name]; ok {
		return e.inputs()
	}
	return nil
}
