package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"writ/shared/lang/catalog"
	"writ/shared/lang/expr"
	"writ/shared/lang/policy"
)

func (c *comparison) policy() {
	rules := func(from *catalog.Catalog) map[string]*catalog.Rule {
		byName := map[string]*catalog.Rule{}
		for _, rule := range from.Policy.Rules {
			byName[rule.Name] = rule
		}
		return byName
	}
	before, after := rules(c.before), rules(c.after)
	for _, name := range names(before, after) {
		old, rule := before[name], after[name]
		switch s := c.about("rule", name, cmp.Or(rule, old).When.Position()); {
		case rule == nil:
			s.add(old.Allow == "", "removed rule: it %s", describeRule(old))
		case old == nil:
			s.add(rule.Allow != "", "new rule: it %s", describeRule(rule))
		case describeRule(old) != describeRule(rule):
			s.add(true, "it now %s; before, it %s", describeRule(rule), describeRule(old))
		}
	}
	c.grants(c.after, c.before, true, "new grant")
	c.grants(c.before, c.after, false, "removed grant")
}

func describeRule(r *catalog.Rule) string {
	does := "waives the default gates"
	if r.Deny != "" {
		does = "denies"
	} else if r.Require != nil {
		does = "requires " + policy.Need{Group: r.Require.Group, Users: r.Require.Users, Count: r.Require.Count}.String()
	}
	return does + " when " + r.When.String()
}

// grants reports the grants of one catalog that the other has in no form as wide.
func (c *comparison) grants(of, other *catalog.Catalog, loosens bool, verb string) {
	lists := func(g catalog.Grant) [][]string {
		return [][]string{strings.Fields(strings.Trim(fmt.Sprint(g.Actions), "[]")), g.Playbooks, g.Agents, g.Tools, g.Profiles}
	}
	for _, g := range of.Policy.Grants {
		own := lists(g)
		if slices.ContainsFunc(other.Policy.Grants, func(wider catalog.Grant) bool {
			return wider.Group == g.Group && wider.User == g.User &&
				slices.EqualFunc(own, lists(wider), func(a, b []string) bool { return len(without(a, b)) == 0 })
		}) {
			continue
		}
		text := list(own[0])
		for i, name := range []string{"playbooks", "agents", "tools", "profiles"} {
			text += clause("; "+name+" ", list(own[i+1]))
		}
		c.about(map[bool]string{true: "group", false: "user"}[g.Group != ""], g.Group+g.User, g.Pos).add(loosens, "%s: %s", verb, text)
	}
}

func (c *comparison) servers() {
	for _, name := range names(c.before.Servers, c.after.Servers) {
		old, server := c.before.Servers[name], c.after.Servers[name]
		s := c.about("server", name, cmp.Or(server, old).Pos)
		if server == nil {
			s.add(false, "is removed")
			continue
		}
		old = cmp.Or(old, &catalog.Server{})
		s.endpoints(catalog.ServerOverride{Endpoint: old.Endpoint, Profiles: old.Profiles}, catalog.ServerOverride{Endpoint: server.Endpoint, Profiles: server.Profiles})
		if !reflect.DeepEqual(old.AWS, server.AWS) {
			s.add(true, "its AWS role and network are now %s", asJSON(server.AWS))
		}
		added := map[catalog.Effect][]string{}
		for _, own := range names(old.Tools, server.Tools) {
			if before, after := old.Tools[own], server.Tools[own]; before == nil {
				added[after.Effect] = append(added[after.Effect], own)
			} else if after != nil {
				c.about("tool", name+"."+own, server.Pos).tool(before, after)
			}
		}
		for _, effect := range effects {
			if len(added[effect]) > 0 {
				s.add(effect != catalog.Read, "new tools that %s: %s", effect, list(added[effect]))
			}
		}
	}
}

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func (s subject) endpoints(before, after catalog.ServerOverride) {
	s.endpoint("", before.Endpoint, after.Endpoint)
	for _, profile := range names(before.Profiles, after.Profiles) {
		s.endpoint(" of profile "+profile, before.Profiles[profile], after.Profiles[profile])
	}
}

// endpoint names the settings that differ without quoting them, since a credential may have been written out.
func (s subject) endpoint(of string, before, after catalog.Endpoint) {
	where := func(e catalog.Endpoint) string {
		return e.URL + strings.Join(e.Command, " ") + clause("builtin ", e.Builtin)
	}
	switch was, is := where(before), where(after); {
	case was == is:
	case is == "":
		s.add(false, "the endpoint%s is removed", of)
		return
	case was == "":
		s.add(true, "new endpoint%s: %s", of, is)
		return
	default:
		s.add(true, "changed endpoint%s: from %s to %s", of, was, is)
	}
	if changed := differing(map[string][2]any{
		"auth": {before.Auth, after.Auth}, "env": {before.Env, after.Env}, "config": {before.Config, after.Config},
		"transport": {before.Transport, after.Transport}, "tool_prefix": {before.ToolPrefix, after.ToolPrefix},
	}); changed != "" {
		s.add(true, "changed endpoint%s: its %s", of, changed)
	}
}

func differing(settings map[string][2]any) string {
	return list(slices.DeleteFunc(names(settings, nil), func(name string) bool { return asJSON(settings[name][0]) == asJSON(settings[name][1]) }))
}

var effects = []catalog.Effect{catalog.Read, catalog.Write, catalog.Destroy}

func (s subject) tool(before, after *catalog.Tool) {
	effect := func(t *catalog.Tool) string { return cmp.Or(t.EffectBy.String(), string(t.Effect)) }
	if was, is := effect(before), effect(after); was != is {
		tightened := after.EffectBy == nil && (after.Effect == catalog.Destroy || before.EffectBy == nil && before.Effect == catalog.Read)
		s.add(!tightened, "%s effect: from %s to %s", map[bool]string{true: "tightened", false: "loosened"}[tightened], was, is)
	}
	if after.Idempotent && !before.Idempotent {
		s.add(true, "is now taken to be idempotent, so it may be sent twice")
	}
	if before.OpenWorld && !after.OpenWorld {
		s.add(true, "is no longer open-world, so other servers' results go to it unconfirmed")
	}
	if lifted := without(before.Code, after.Code); len(lifted) > 0 {
		s.add(true, "these arguments are no longer guarded as code: %s", list(lifted))
	}
	if before.Error.String() != after.Error.String() {
		s.add(true, "its failures are now told by %s", cmp.Or(after.Error.String(), "isError alone"))
	}
}

func toolsOf(c *catalog.Catalog, agent *catalog.Agent) (all []string) {
	for _, server := range names(c.Servers, nil) {
		for _, tool := range names(c.Servers[server].Tools, nil) {
			if policy.Matches(agent.Tools, server+"."+tool) {
				all = append(all, server+"."+tool)
			}
		}
	}
	return all
}

func (c *comparison) agents() {
	for _, name := range names(c.before.Agents, c.after.Agents) {
		old, agent := cmp.Or(c.before.Agents[name], &catalog.Agent{}), c.after.Agents[name]
		s := c.about("agent", name, expr.Pos{})
		if agent == nil {
			s.add(false, "is removed")
			continue
		}
		if len(agent.ToolsPos) > 0 {
			s = s.at(agent.ToolsPos[0])
		}
		if gained := without(toolsOf(c.after, agent), toolsOf(c.before, old)); len(gained) > 0 {
			s.add(true, "gains the tools %s", list(gained))
		}
		if changed := differing(map[string][2]any{"prompt": {old.Prompt, agent.Prompt}, "budget": {old.Budget, agent.Budget}}); changed != "" && old.Name != "" {
			s.add(false, "changes its %s", changed)
		}
	}
}

func (c *comparison) environments() {
	blank, _ := new(catalog.Catalog).Environment(catalog.Local)
	for _, name := range names(c.before.Environments, c.after.Environments) {
		old, env := cmp.Or(c.before.Environments[name], blank), cmp.Or(c.after.Environments[name], blank)
		s := c.about("environment", name, cmp.Or(env.Pos, old.Pos))
		if gained := without(env.Admins, old.Admins); len(gained) > 0 {
			s.add(true, "new admins: %s", list(gained))
		}
		for _, person := range names(env.People, nil) {
			was, is := old.People[person], env.People[person]
			if gains := clause(" joins ", list(without(is.Groups, was.Groups))) + clause(" and signs in as ", list(without(is.Identities, was.Identities))); gains != "" {
				s.add(true, "%s%s", person, strings.TrimPrefix(gains, " and"))
			}
		}
		if changed := differing(map[string][2]any{
			"account": {old.Account, env.Account}, "region": {old.Region, env.Region}, "url": {old.URL, env.URL}, "profile": {old.Profile, env.Profile},
			"sign_in": {old.SignIn, env.SignIn}, "model": {old.Models, env.Models}, "embeddings": {old.Embeddings, env.Embeddings},
			"notify": {old.Notify, env.Notify}, "limits": {old.Limits, env.Limits}, "retention": {old.Retention, env.Retention},
		}); changed != "" {
			s.add(true, "changes its %s", changed)
		}
		for _, server := range names(old.Servers, env.Servers) {
			c.about("server", server+" in "+name, cmp.Or(env.Servers[server].Pos, s.pos)).endpoints(served(c.before, old, server), served(c.after, env, server))
		}
	}
}

// served is Environment.Served for a server that the catalog may lack.
func served(c *catalog.Catalog, env *catalog.Environment, name string) catalog.ServerOverride {
	return env.Served(cmp.Or(c.Servers[name], &catalog.Server{Name: name}))
}
