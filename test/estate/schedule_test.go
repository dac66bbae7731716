package estate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"writ/shared/base/journal"
	"writ/shared/base/journal/journaltest"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service"
	"writ/shared/service/api"
	"writ/test/simulation"
)

const (
	// commitDelay bounds how long a claim, with any answer that shares its commit, takes to be recorded.
	commitDelay = 3 * time.Millisecond
	// patience is longer than any wait of a generated playbook, and shorter than the engine's repair timer.
	patience = 3 * time.Hour
)

// schedule is one run of a playbook, with its faults and its people. It lives in a
// synctest bubble, whose clock jumps ahead whenever every goroutine is blocked.
// Seeded delays of tasks, claims and answers decide the order of events.
type schedule struct {
	world *simulation.World
	ctx   context.Context
	// observer is the service of a process that never dies, and console that of one which may.
	observer *service.Service
	console  *service.Service
	// id is that of the run under test, and rival that of a run which wants the same lock.
	id    string
	rival string
	// failures is the percentage of writes that go wrong.
	failures int
	// script, when set, takes the place of chance in the fates of calls and in what people do.
	script *script

	background sync.WaitGroup
	// stirred has a token once a walk has come to rest.
	stirred chan struct{}

	// mu guards all that follows.
	mu sync.Mutex
	oracle
	rand    *rand.Rand
	began   time.Time
	history []string
	// recovering counts the crashes after which runs have yet to be taken up again.
	recovering int
	// seen counts what the schedule has reached.
	seen map[string]int
}

func newSchedule(m *model, c *catalog.Catalog, seed uint64) *schedule {
	s := &schedule{rand: rand.New(rand.NewPCG(seed, 2)), began: time.Now(), stirred: make(chan struct{}, 1), seen: map[string]int{}}
	s.oracle = oracle{estate: &estate{model: m, cells: map[string]string{}}, epochs: []*deeds{{}}}
	s.world = &simulation.World{
		Memory: journaltest.NewMemory(), Catalog: c, Clock: run.RealClock{}, Rand: rand.New(rand.NewPCG(seed, 3)), Serve: s.serve,
		Hooks: simulation.Hooks{
			Connecting: s.connect, Committing: s.delayClaim, Delivering: s.delayTask, Launched: s.launch, Idle: s.stir, Died: s.recover,
		},
	}
	s.observer = s.world.SpawnImmortal()
	s.console = s.world.Spawn()
	return s
}

// drawFaults decides how hard a time the run has.
func (s *schedule) drawFaults() {
	s.failures = pick(s.rand, 0, 15, 30, 30, 50)
	s.world.RunAhead = s.rand.IntN(2) == 0
	s.world.Chaos = pick(s.rand, 0, 0, 0, 0.15)
	for range pick(s.rand, 0, 0, 1, 2) {
		s.world.Crashes = append(s.world.Crashes, 1+s.rand.IntN(pick(s.rand, 30, 90)))
	}
}

// jitter gives a delay of a millisecond or more. The caller holds mu.
func (s *schedule) jitter(most time.Duration) time.Duration {
	return time.Millisecond + time.Duration(s.rand.Int64N(int64(most-time.Millisecond)))
}

// notef adds to the history. The caller holds mu.
func (s *schedule) notef(format string, args ...any) {
	s.history = append(s.history, fmt.Sprintf("%9.3fs ", time.Since(s.began).Seconds())+fmt.Sprintf(format, args...))
}

// locked does something to the schedule's state.
func (s *schedule) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// delayClaim lets others in between the decision to write and its claim. Other commits are
// not delayed: the engine may hold a mutex over them, which would stop the bubble's clock.
func (s *schedule) delayClaim(b *journal.Batch) {
	if slices.ContainsFunc(b.Entries, func(e *journal.Entry) bool { return strings.Contains(e.Key, "#claim") }) {
		s.mu.Lock()
		delay := s.jitter(commitDelay)
		s.mu.Unlock()
		time.Sleep(delay)
	}
}

func (s *schedule) delayTask(again bool) {
	s.mu.Lock()
	most := 5 * time.Millisecond
	if again {
		s.repeats++
		most = pick(s.rand, most, most, 100*time.Millisecond, 10*time.Second)
	}
	delay := s.jitter(most)
	s.mu.Unlock()
	time.Sleep(delay)
}

func (s *schedule) stir(func()) {
	select {
	case s.stirred <- struct{}{}:
	default:
	}
}

func (s *schedule) launch(id string, epoch int) {
	r, err := s.observer.Store.Open(s.ctx, id)
	if err != nil {
		s.world.Faultf("run %s cannot be opened: %v", id, err)
		return
	}
	s.background.Go(func() { s.world.Walk(s.ctx, id, epoch, r.Plan.Machine()) })
}

// recover follows a crash. It is the only time that runs are walked or woken without the engine asking.
func (s *schedule) recover() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notef("a process dies")
	s.crashes++
	s.recovering++
	for _, c := range s.calls {
		c.orphaned = c.orphaned || c.answeredAt.IsZero() || time.Since(c.answeredAt) <= commitDelay
	}
	delay := s.jitter(200 * time.Millisecond)
	s.background.Go(func() {
		time.Sleep(delay)
		_ = journal.Each(s.ctx, s.world.Memory, journal.Query{Table: run.OpenTable}, func(_ journal.Record, open run.Open) error {
			s.launch(open.Run, open.Epoch)
			s.observer.Store.Wake(s.ctx, open.Run)
			return nil
		})
		s.locked(func() { s.recovering-- })
		s.stir(nil)
	})
}

// view shows a run as a reader sees it.
func (s *schedule) view(id string) *api.Run {
	r, err := s.observer.Run(as(requester), &api.RunRequest{RunRef: api.RunRef{ID: id}})
	if err != nil {
		s.world.Faultf("run %s cannot be shown: %v", id, err)
		return &api.Run{}
	}
	return r
}

func (s *schedule) allFaults() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.faults, s.world.Faults())
}

// play starts the run, sees it to its end, and has people reopen it a few times.
func (s *schedule) play() {
	ctx, stop := context.WithCancel(context.Background())
	s.ctx = ctx
	defer s.background.Wait()
	defer stop()
	s.start()
	for s.follow() {
		s.judge()
		if len(s.epochs) > 3 || !s.reopen() {
			break
		}
	}
	if s.rival != "" && len(s.allFaults()) == 0 {
		time.Sleep(time.Minute)
		if !s.view(s.rival).Ended() {
			s.world.Faultf("the run has ended, and its rival still waits for the lock")
		}
	}
	if len(s.allFaults()) == 0 && s.world.Chaos > 0 {
		// What is delivered late must change nothing.
		time.Sleep(patience)
		s.judge()
	}
}

func (s *schedule) judge() {
	r := s.view(s.id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notef("ended as %s (%s); standing %s; kept %s", r.StatusText(), r.Error, api.JSON(r.Standing), api.JSON(r.Kept))
	s.judgeEnd(r)
	s.noteReached(r)
}

// follow waits for the run's end, as people who see to whatever it waits for. It is false after a fault.
func (s *schedule) follow() bool {
	interruption := s.interruption()
	for range 500 {
		select {
		case <-s.stirred:
		case <-interruption:
			s.cancel()
			continue
		case <-time.After(patience):
			s.world.Faultf("the run neither ends nor moves; it waits for %s", api.JSON(s.view(s.id).Waits))
		}
		// People take a moment, in which a wake-up that is on its way arrives.
		time.Sleep(2 * commitDelay)
		synctest.Wait()
		if len(s.allFaults()) > 0 {
			return false
		}
		if !s.isAtRest() {
			continue
		}
		r := s.view(s.id)
		if r.Ended() {
			return true
		}
		s.judgeRest(r)
		s.attend(r)
	}
	s.world.Faultf("the run goes round in circles")
	return false
}

func (s *schedule) isAtRest() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recovering == 0 && !s.world.IsMoving(s.id)
}

// judgeRest: a run that is not moving says what it waits for, and that has not happened yet.
func (s *schedule) judgeRest(r *api.Run) {
	if len(r.Waits) == 0 {
		s.world.Faultf("the run is %s, does not move, and does not say what it waits for", r.Status)
	}
	if s.world.Overslept(s.observer.Store, s.id) {
		s.world.Faultf("a wake-up was lost; the run waits for %s", api.JSON(r.Waits))
	}
}
