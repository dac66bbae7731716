package simulation

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"writ/shared/engine/run"
	"writ/shared/lang/asl"
	"writ/shared/lang/plan"
)

// walk is one execution of a run's machine.
type walk struct {
	world     *World
	at        plan.At
	execution asl.Execution
	// parked holds the plan.Task that parked, for each token.
	parked sync.Map
	ctx    context.Context
	stop   context.CancelFunc
}

// Walk walks an epoch of a run from its start, unless that is under way. It goes on until
// the machine ends, one of its processes dies or it is stopped. Some tasks are also
// delivered to other processes, which may get to them at once or after the walk.
func (w *World) Walk(ctx context.Context, id string, epoch int, machine *asl.Machine) {
	k := &walk{world: w, at: plan.At{Run: id, Epoch: epoch}}
	k.ctx, k.stop = context.WithCancel(ctx)
	defer k.stop()
	if !w.register(k) {
		return
	}
	first := w.spawn(k)
	second := sync.OnceValue(func() *process { return w.spawn(k) })
	var repeats sync.WaitGroup
	k.execution.Sleep = w.Clock.Sleep
	k.execution.Idle = func() { w.Idle(k.stop) }
	k.execution.Invoke = func(_ context.Context, payload map[string]any) (any, error) {
		t := plan.TaskOf(payload)
		k.forgetPark(t)
		if t.Op != plan.OpPark && w.happens() {
			repeats.Go(func() { _, _ = k.deliver(k.ctx, second(), t, true) })
		}
		verdict, err := k.deliver(k.ctx, first, t, false)
		if t.Op != plan.OpPark && w.happens() {
			repeats.Go(func() {
				<-k.ctx.Done()
				_, _ = k.deliver(ctx, w.spawn(k), t, true)
			})
		}
		return verdict.Data(), err
	}
	err := k.execution.Run(k.ctx, machine, map[string]any{"at": k.at})
	if err != nil && k.ctx.Err() == nil {
		w.Faultf("the execution failed: %v", err)
	}
	k.stop()
	w.Idle(k.stop)
	repeats.Wait()
}

func (w *World) register(k *walk) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.walks = slices.DeleteFunc(w.walks, func(other *walk) bool { return other.ctx.Err() != nil })
	if slices.ContainsFunc(w.walks, func(other *walk) bool { return other.at == k.at }) {
		return false
	}
	w.walks = append(w.walks, k)
	return true
}

// walksOf gives the walks of a run that are under way.
func (w *World) walksOf(id string) []*walk {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.walks), func(k *walk) bool { return k.at.Run != id || k.ctx.Err() != nil })
}

func (k *walk) deliver(ctx context.Context, p *process, t plan.Task, again bool) (verdict plan.Verdict, err error) {
	if p.Delivering != nil {
		p.Delivering(again)
	}
	lived := Survives(func() { verdict, err = p.executor.Handle(ctx, t) })
	// A process that has died may have read anything on its way out.
	if !lived || !p.Alive(p.name) {
		return verdict, context.Canceled
	}
	if err != nil && ctx.Err() == nil {
		k.world.Faultf("task %+v: %v", t, err)
		k.stop()
	}
	return verdict, cmp.Or(ctx.Err(), err)
}

// forgetPark drops the park of a task that is asked again, which it may be by the interpreter's own timer.
func (k *walk) forgetPark(t plan.Task) {
	for token, stored := range k.parked.Range {
		parked := stored.(plan.Task)
		if parked.Node == t.Node && parked.At.Scope == t.At.Scope {
			k.parked.Delete(token)
		}
	}
}

// callBack ends a park whose wait is over.
func (k *walk) callBack(ctx context.Context, runs *run.Runs, t plan.Task) error {
	over, err := runs.Over(ctx, k.at.Run, *t.Park)
	if over {
		k.parked.Delete(t.Token)
		k.execution.Send(t.Token)
	}
	return err
}

// IsMoving reports whether a walk of the run has a branch that is not parked, or whose
// time has come. The interpreter's timers count whole seconds, so they end such a park soon.
func (w *World) IsMoving(id string) bool {
	for _, k := range w.walksOf(id) {
		if !k.execution.IsIdle() {
			return true
		}
		for _, parked := range k.parked.Range {
			if parked.(plan.Task).Park.Until <= w.Clock.Now().UnixMilli()+1 {
				return true
			}
		}
	}
	return false
}

// Overslept reports whether a task of the run is still parked although what it waits for has happened.
func (w *World) Overslept(runs *run.Runs, id string) bool {
	for _, k := range w.walksOf(id) {
		for _, parked := range k.parked.Range {
			over, _ := runs.Over(k.ctx, id, *parked.(plan.Task).Park)
			if over {
				return true
			}
		}
	}
	return false
}
