package estate

import (
	"context"
	"strings"
	"time"

	"writ/shared/connect/tools"
	"writ/shared/service/api"
)

// fates gives what may go wrong with a call, each as often as it is listed.
func fates(c *call) []fate {
	if c.Undoing {
		// The verify of an undo holds whenever it answers, so that it never settles an unknown outcome falsely.
		return []fate{unreachable, refused, lostBefore}
	}
	if c.tool == toolLook {
		return []fate{unreachable, refused, lostBefore, badAnswer}
	}
	found := []fate{unreachable, refused, refused, lostBefore, lostAfter}
	if !c.atomic {
		found = append(found, halfWay, halfWay, halfWay)
	}
	if c.isWrite() {
		found = append(found, badAnswer, badAnswer, badAnswer, lagging, broken)
	}
	return found
}

// drawFate decides what becomes of a call. Undos and reads fail less often than writes.
func (s *schedule) drawFate(c *call) fate {
	if s.script != nil {
		return s.script.fateOf(c)
	}
	percent := s.failures
	if !c.isWrite() {
		percent /= 3
	}
	if s.rand.IntN(100) >= percent {
		return answered
	}
	return pick(s.rand, fates(c)...)
}

func (s *schedule) newCall(req tools.Request) *call {
	c := &call{arguments: argumentsOf(api.JSON(req.Args)), at: time.Now(), epoch: len(s.epochs) - 1}
	c.tool, c.atomic = strings.CutSuffix(req.Tool, atomicSuffix)
	return c
}

// connect sometimes finds the server down, before a call is even claimed.
func (s *schedule) connect(req tools.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rand.IntN(1500) >= s.failures {
		return nil
	}
	c := s.newCall(req)
	c.fate = unreachable
	s.apply(c)
	s.notef("%s", c)
	return tools.Errorf(tools.NotSent, "the server is down")
}

// serve applies a call to the estate as it arrives, and answers a little later.
func (s *schedule) serve(ctx context.Context, req tools.Request) (any, error) {
	s.mu.Lock()
	c := s.newCall(req)
	c.fate = s.drawFate(c)
	if c.isUndo() {
		s.judgeUndo(c)
	}
	answer := s.apply(c)
	s.notef("%s", c)
	s.seen[string(c.fate)]++
	latency := s.jitter(40 * time.Millisecond)
	hangs := s.rand.IntN(2) == 0
	message := pick(s.rand, "it failed", "it failed", "it failed", "it failed for good")
	s.mu.Unlock()

	if hangs && (c.fate == lostBefore || c.fate == lostAfter) {
		<-ctx.Done()
	}
	time.Sleep(latency)
	s.mu.Lock()
	c.answeredAt = time.Now()
	s.mu.Unlock()
	switch c.fate {
	case unreachable:
		return nil, tools.Errorf(tools.NotSent, "the connection was refused")
	case refused, halfWay:
		return nil, tools.Errorf(tools.Failed, "%s", message)
	case lostBefore, lostAfter:
		return nil, tools.Errorf(tools.Lost, "no answer came")
	default:
		return answer, nil
	}
}
