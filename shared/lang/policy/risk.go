package policy

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"writ/shared/lang/catalog"
)

// Risk sums a plan up for people and for rules.
type Risk struct {
	Score   int      `json:"score"`
	Level   string   `json:"level" enum:"low,medium,high,critical"`
	Reasons []string `json:"reasons"`
}

// Exposure gathers what risk is computed from. Every field only grows as
// writes are added, which is why another write can never lower the score.
type Exposure struct {
	writes, irreversible int
	destroys, unbounded  bool
	production           string
}

// Add counts a call that may be made up to times times; zero when that is not known.
func (e *Exposure) Add(effect catalog.Effect, reversible bool, times int, profile, env string) {
	if effect == catalog.Read {
		return
	}
	e.writes += max(1, times)
	e.unbounded = e.unbounded || times == 0
	e.destroys = e.destroys || effect == catalog.Destroy
	if !reversible {
		e.irreversible += max(1, times)
	}
	for _, name := range []string{profile, env} {
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
		if slices.ContainsFunc(words, func(w string) bool { return slices.Contains([]string{"prod", "production", "prd", "live"}, w) }) {
			e.production = name
		}
	}
}

// Risk scores the exposure of a plan with the given origin: named, search or model.
func (e *Exposure) Risk(origin string) Risk {
	r := Risk{}
	add := func(applies bool, points int, format string, args ...any) {
		if applies && e.writes > 0 {
			r.Score += points
			r.Reasons = append(r.Reasons, fmt.Sprintf(format, args...)+fmt.Sprintf(" (+%d)", points))
		}
	}
	add(!e.destroys, 15, "it writes")
	add(e.destroys, 40, "it destroys")
	add(e.irreversible > 0, 15, "no undo for %d of its writes", e.irreversible)
	add(e.unbounded, 20, "the number of writes is known later")
	add(!e.unbounded && e.writes > 1, min(20, 2*bits.Len(uint(max(1, e.writes)-1))), "%d writes", e.writes)
	add(e.production != "", 15, "%s is production", e.production)
	add(origin == "search", 5, "a search chose the playbook")
	add(origin == "model", 10, "a model wrote or chose the plan")
	if e.writes == 0 {
		r.Reasons = []string{"it only reads"}
	}
	r.Level = []string{"low", "medium", "high", "critical", "critical"}[r.Score/25]
	return r
}
