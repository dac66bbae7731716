package estate

import (
	"writ/shared/service/api"
)

// script fixes what happens in a schedule.
type script struct {
	// fates has those of the calls of each "TOOL KEY", in order. Any other call is answered.
	fates map[string][]fate
	// then lists what people do each time that the run ends: "resume" or "rollback".
	then []string
}

func (sc *script) fateOf(c *call) fate {
	name := c.tool + " " + c.Key
	left := sc.fates[name]
	if len(left) == 0 {
		return answered
	}
	sc.fates[name] = left[1:]
	return left[0]
}

func (sc *script) reopen(s *schedule) bool {
	if len(sc.then) == 0 {
		return false
	}
	next := sc.then[0]
	sc.then = sc.then[1:]
	return s.reopenAs(next == "rollback", &api.Reopen{Consent: api.Consent{Yes: true}})
}
