// Package memory is "builtin: memory": facts that outlast runs. They are records
// of the journal's store, so they work wherever runs do. Whose facts a call
// reaches follows from who requested the run, never from its arguments alone.
package memory

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/connect/search"
)

// Table is where facts are kept.
const Table = "memory"

// MaxFacts is how many facts one person or team may have.
const MaxFacts = 1000

// Fact is something remembered.
type Fact struct {
	Key  string `json:"key"`
	Text string `json:"text"`
	// Team is empty for a person's own fact.
	Team string    `json:"team"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
}

func (f Fact) String() string {
	whose := "their own"
	if f.Team != "" {
		whose = "of team " + f.Team
	}
	return fmt.Sprintf("%s (%s, %s): %q", f.Key, whose, f.At.Format(time.DateOnly), f.Text)
}

// shelf is the prefix of the keys of a team's facts or, without a team, a person's.
func shelf(who auth.Principal, team string) string {
	if team != "" {
		return "team/" + url.PathEscape(team) + "/"
	}
	// A trigger may name anybody as its requester, which must not open their facts to it.
	if strings.HasPrefix(who.Identity, "trigger:") {
		return "trigger/" + url.PathEscape(who.Name()) + "/"
	}
	return "person/" + url.PathEscape(who.Name()) + "/"
}

// Recall gives the facts of a person and of their groups that best fit a query, or the newest without one.
func Recall(ctx context.Context, store journal.Store, who auth.Principal, query string, limit int) ([]Fact, error) {
	return recall(ctx, store, who, append([]string{""}, who.Groups...), query, limit)
}

func recall(ctx context.Context, store journal.Store, who auth.Principal, teams []string, query string, limit int) ([]Fact, error) {
	facts := []Fact{}
	for _, team := range teams {
		err := journal.Each(ctx, store, journal.Query{Table: Table, Prefix: shelf(who, team)}, func(_ journal.Record, f Fact) error {
			facts = append(facts, f)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if strings.TrimSpace(query) == "" {
		slices.SortStableFunc(facts, func(a, b Fact) int { return b.At.Compare(a.At) })
		return facts[:min(limit, len(facts))], nil
	}
	docs, byName := make([]search.Doc, len(facts)), map[[2]string]Fact{}
	for i, f := range facts {
		docs[i], byName[[2]string{f.Team, f.Key}] = search.Doc{Name: f.Key, Kind: f.Team, Description: f.Text, Boost: float64(f.At.Unix())}, f
	}
	facts = facts[:0]
	for _, hit := range search.New(docs).Search(query, limit, nil) {
		facts = append(facts, byName[[2]string{hit.Kind, hit.Name}])
	}
	return facts, nil
}
