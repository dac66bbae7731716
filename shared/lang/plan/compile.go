package plan

import (
	"fmt"
	"slices"
	"strconv"

	"writ/shared/lang/asl"
	"writ/shared/lang/playbook"
)

// AnyExecutor stands for the executor's ARN where no deployment is meant.
const AnyExecutor = "arn:aws:lambda:us-east-1:000000000000:function:writ-executor"

// Enter is the verdict that enters a block of a step.
func Enter(block int) string { return "enter-" + strconv.Itoa(block) }

// Compile gives the plan's state machine. It holds the steps' ids and order
// and nothing else of the playbook, so plans of one shape share a machine.
func (p *Plan) Compile(executor string) *asl.Machine {
	c := &compiler{executor: executor, names: map[string]bool{}, longest: 72}
	if len(p.Nodes) > manyNodes {
		c.longest = 16
	}
	m := c.machine("run", func(end string) string {
		root := p.Root
		next := c.ask("run: finish", OpFinish, root, end, end, true)
		if root.Finally != nil {
			next = c.step(root.Finally, next, next)
		}
		body := c.order(root.orders[0], next, next)
		if root.Playbook.Lock == nil {
			return body
		}
		return c.ask("run: lock", OpStep, root, next, next, true, route{Enter(0), body})
	})
	m.Comment = "Compiled by Writ. It carries order only: every value stays in the journal."
	return m
}

// manyNodes is the size of plan from which long names could take a definition past Step Functions' 1 MB.
const manyNodes = 200

type compiler struct {
	executor string
	// longest bounds a state's name, before the number that makes it unique.
	longest int
	names   map[string]bool
	states  map[string]*asl.State
}

type route struct{ verdict, state string }

// retries covers a function that could not be invoked or did not answer. Doing
// a step twice is harmless, so every error is worth another try. They last ten
// minutes on average, since a fresh execution would add to a throttled table's load.
var retries = []asl.Retrier{{ErrorEquals: []string{asl.ErrorAll}, MaxAttempts: 25, MaxDelaySeconds: 60, JitterStrategy: "FULL"}}

// name keeps to the limit of 80 characters, and to one use in the whole machine.
func (c *compiler) name(want string) string {
	want = want[max(0, len(want)-c.longest):]
	name := want
	for i := 2; c.names[name]; i++ {
		name = fmt.Sprintf("%s (%d)", want, i)
	}
	c.names[name] = true
	return name
}

func (c *compiler) add(want string, s *asl.State) string {
	name := c.name(want)
	c.states[name] = s
	return name
}

func (c *compiler) machine(label string, build func(end string) (start string)) *asl.Machine {
	outer := c.states
	c.states = map[string]*asl.State{}
	m := &asl.Machine{States: c.states}
	m.StartAt = build(c.add(label+": end", &asl.State{Type: "Succeed"}))
	c.states = outer
	return m
}

// ask emits a Task and the Choice on its verdict. With waits, it can also sleep and park.
func (c *compiler) ask(label string, op Op, n *Node, next, stop string, waits bool, routes ...route) string {
	name := c.name(label)
	c.askAs(name, label, op, n, next, stop, waits, routes...)
	return name
}

// askAs is ask for a Task whose name has been given out already.
func (c *compiler) askAs(name, label string, op Op, n *Node, next, stop string, waits bool, routes ...route) {
	task := &asl.State{Type: "Task", Resource: c.executor, Retry: retries, Parameters: payload(op, n)}
	c.states[name] = task
	if stop != next {
		routes = append(routes, route{Stop, stop})
	}
	if waits {
		parking := payload(OpPark, n)
		parking["token.$"], parking["park.$"] = "$$.Task.Token", "$.park"
		timeout := []string{asl.ErrorTimeout}
		routes = append(routes,
			route{Sleep, c.add(label+": sleep", &asl.State{Type: "Wait", SecondsPath: "$.seconds", Next: name})},
			route{Parks, c.add(label+": park", &asl.State{
				Type: "Task", Resource: asl.WaitForToken, ResultPath: asl.Discard, TimeoutSecondsPath: "$.seconds", Next: name,
				Parameters: map[string]any{"FunctionName": c.executor, "Payload": parking},
				Retry:      append([]asl.Retrier{{ErrorEquals: timeout}}, retries...),
				Catch:      []asl.Catcher{{ErrorEquals: timeout, ResultPath: asl.Discard, Next: name}},
			})})
	}
	if task.Next = next; len(routes) > 0 {
		choice := &asl.State{Type: "Choice", Default: next}
		for _, r := range routes {
			choice.Choices = append(choice.Choices, asl.Choice{Variable: "$.verdict", StringEquals: r.verdict, Next: r.state})
		}
		task.Next = c.add(label+"?", choice)
	}
}

func payload(op Op, n *Node) map[string]any {
	return map[string]any{"protocol": Protocol, "op": op, "node": n.Index, "at.$": "$.at", "execution.$": "$$.Execution.Id"}
}

func (c *compiler) order(o order, next, stop string) string {
	switch {
	case o.step != nil:
		return c.step(o.step, next, stop)
	case o.parallel:
		fork := &asl.State{Type: "Parallel", ResultPath: asl.Discard, Next: next}
		for _, part := range o.parts {
			fork.Branches = append(fork.Branches, c.machine(part.first().Label(), func(end string) string { return c.order(part, end, end) }))
		}
		return c.add(o.first().Label()+": fork", fork)
	}
	for _, part := range slices.Backward(o.parts) {
		next = c.order(part, next, stop)
	}
	return next
}

func (o order) first() *Node {
	if o.step != nil {
		return o.step
	}
	return o.parts[0].first()
}

// Label is a node's path with no pass numbers in it.
func (n *Node) Label() string {
	switch {
	case n.Parent == nil:
		return ""
	case isPass(n):
		return n.Parent.Label() + "[]"
	case n.Reverses != nil && n == n.Reverses.FallbackUndo:
		return n.Reverses.Label() + ":fallback:undo"
	case n.Reverses != nil:
		return n.Reverses.Label() + ":undo"
	case n.Parent.Parent == nil:
		return n.ID
	}
	return n.Parent.Label() + "." + n.ID
}

func (c *compiler) step(n *Node, next, stop string) string {
	label := n.Label()
	if n.Pass != nil && !n.OneCall() {
		return c.repeat(n, next, stop)
	}
	var routes []route
	if len(n.Blocks) > 0 {
		leave := c.ask(label+": leave", OpLeave, n, next, stop, n.MayUnwind() && n.Finally == nil)
		if n.Finally != nil {
			leave = c.step(n.Finally, leave, leave)
		}
		for i, o := range n.orders {
			routes = append(routes, route{Enter(i), c.order(o, leave, leave)})
		}
	}
	quick := slices.Contains([]playbook.Kind{
		playbook.KindSet, playbook.KindCheck, playbook.KindReturn, playbook.KindGroup, playbook.KindSwitch, KindPass,
	}, n.Kind)
	if n.Kind == KindFinally {
		// Its playbook's undos come first.
		quick = n.Parent.Parent != nil && !n.Parent.MayUnwind()
	}
	return c.ask(label, OpStep, n, next, stop, !quick || len(n.Waits) > 0, routes...)
}

// repeat asks the step for passes until it has none left. A foreach's passes
// run in a Map. A loop's run in line, and its step opens each of them.
func (c *compiler) repeat(n *Node, next, stop string) string {
	label := n.Label()
	if n.Kind == playbook.KindLoop {
		loop := c.name(label)
		leave := c.ask(label+"[]: leave", OpLeave, n.Pass, loop, loop, n.Pass.MayUnwind())
		c.askAs(loop, label, OpStep, n, next, stop, true, route{Enter(0), c.order(n.Pass.orders[0], leave, leave)})
		return loop
	}
	each := &asl.State{Type: "Map", ItemsPath: "$.slices", MaxConcurrency: n.Width(), ResultPath: asl.Discard}
	each.ItemProcessor = c.machine(label+"[]", func(end string) string { return c.step(n.Pass, end, end) })
	each.Next = c.ask(label, OpStep, n, next, stop, true, route{Slices, c.add(label+": each", each)})
	return each.Next
}

// Width is the most passes of a foreach that run at once.
func (n *Node) Width() int {
	if n.Foreach.Batch != nil {
		return playbook.MaxConcurrency
	}
	return max(1, n.Foreach.Concurrency)
}
