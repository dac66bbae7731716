package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"writ/shared/base/journal"
	"writ/shared/connect/tools"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
)

// Name is what a server's entry calls this built-in.
const Name = "memory"

const (
	keySchema  = `"key": {"type": "string", "minLength": 1, "maxLength": 100, "description": "A short name for the fact"}`
	teamSchema = `"team": {"type": "string", "minLength": 1, "description": "A group that the requester is in. Without one, the fact is the requester's own"}`
	wasSchema  = `{"type": "object", "properties": {"was": {"type": ["string", "null"]}}, "required": ["was"]}`
)

func object(required, properties string) map[string]any {
	return tools.Schema(`{"type": "object", "additionalProperties": false, "required": [` + required + `], "properties": {` + properties + `}}`)
}

// Builtin is the tools.Builtin. It takes no settings.
func Builtin(setup tools.Setup) (*tools.Toolset, error) {
	return &tools.Toolset{Tools: map[string]tools.BuiltinTool{
		"remember": {Run: inRun(call.change), LockedTool: catalog.LockedTool{
			Description: "Remember a fact for later runs, in place of any with the same key", Effect: catalog.Write, Idempotent: true,
			InputSchema:  object(`"key", "text"`, keySchema+`, "text": {"type": "string", "minLength": 1, "maxLength": 2000}, `+teamSchema),
			OutputSchema: tools.Schema(wasSchema),
		}},
		"forget": {Run: inRun(call.change), LockedTool: catalog.LockedTool{
			Description: "Forget a fact that was remembered", Effect: catalog.Write, Idempotent: true,
			InputSchema: object(`"key"`, keySchema+", "+teamSchema), OutputSchema: tools.Schema(wasSchema),
		}},
		"recall": {Run: inRun(call.recall), LockedTool: catalog.LockedTool{
			Description: "Find remembered facts: the requester's own and their teams', or one team's", Effect: catalog.Read, Idempotent: true,
			InputSchema: object("", `"query": {"type": "string", "description": "Words to look for; without them, the newest come first"},
				"limit": {"type": "integer", "minimum": 1, "maximum": 1000, "description": "10 by default"}, `+teamSchema),
			OutputSchema: tools.Schema(`{"type": "object", "required": ["facts"], "properties": {"facts": {"type": "array", "items": {
				"type": "object", "required": ["key", "text", "team", "by", "at"], "properties": {
				"key": {"type": "string"}, "text": {"type": "string"}, "team": {"type": "string"}, "by": {"type": "string"}, "at": {"type": "string"}}}}}}`),
		}},
	}}, setup.Decode(&struct{}{})
}

// call is one call, by a requester who may reach its team.
type call struct {
	*run.Run
	key, text, team, query string
	limit                  int64
}

func inRun(do func(call, context.Context) (any, error)) func(context.Context, map[string]any) (any, error) {
	return func(ctx context.Context, args map[string]any) (any, error) {
		text := func(name string) string { s, _ := args[name].(string); return s }
		c := call{Run: run.From(ctx), key: text("key"), text: text("text"), team: text("team"), query: text("query")}
		c.limit, _ = args["limit"].(int64)
		switch {
		case c.Run == nil:
			return nil, errors.New("memory can only be used in a run")
		case c.team != "" && !c.Requester.Owner && !slices.Contains(c.Requester.Groups, c.team):
			return nil, fmt.Errorf("%s is not in the group %s", c.Requester.Name(), c.team)
		}
		return do(c, ctx)
	}
}

// change stores a fact, or deletes it when there is no text.
func (c call) change(ctx context.Context) (any, error) {
	store, prefix := c.Runs.Journal.Store, shelf(c.Requester, c.team)
	old, stored, err := journal.Read[Fact](ctx, store, Table, prefix+c.key)
	if err != nil {
		return nil, err
	}
	result, change := map[string]any{"was": nil}, journal.Delete(Table, prefix+c.key)
	if c.text != "" {
		change = journal.Put(Table, change.Key, Fact{Key: c.key, Text: c.text, Team: c.team, By: c.Requester.Name(), At: c.Runs.Clock.Now().UTC()})
	}
	if stored != nil {
		result["was"] = old.Text
	} else if c.text != "" {
		kept, err := store.Records(ctx, journal.Query{Table: Table, Prefix: prefix, Limit: MaxFacts})
		if err != nil || len(kept) == MaxFacts {
			return nil, cmp.Or(err, fmt.Errorf("%d facts are kept, which is the limit; forget some", MaxFacts))
		}
	}
	if err := journal.Apply(ctx, store, change); err != nil {
		return nil, tools.Errorf(tools.Lost, "%v", err)
	}
	return result, nil
}

func (c call) recall(ctx context.Context) (any, error) {
	teams := []string{c.team}
	if c.team == "" {
		teams = append(teams, c.Requester.Groups...)
	}
	facts, err := recall(ctx, c.Runs.Journal.Store, c.Requester, teams, c.query, int(cmp.Or(c.limit, 10)))
	return map[string]any{"facts": facts}, err
}
