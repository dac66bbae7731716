package catalog

import "time"

// General names the agent of a workspace that has none. It plans only in Local.
const General = "general"

var general = &Agent{
	Name: General, Description: "Plans any task that the registry's tools can do",
	Tools: []string{"*"}, Skills: []string{"*"},
	Budget: Budget{Calls: 1000, Tokens: 500_000, Time: 24 * time.Hour},
}

// Agent finds an agent, or gives nil.
func (c *Catalog) Agent(name string) *Agent {
	if name == General && len(c.Agents) == 0 {
		return general
	}
	return c.Agents[name]
}
