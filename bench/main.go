// Command bench measures Writ beside bare MCP calls and DBOS. Machines are
// noisy, so the contenders take turns in one run and only their ratios count.
// It is a module of its own, to keep the peers out of Writ's go.mod.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	chainLength = 10
	fanWidth    = 32
	inFlight    = 64
)

// contender does the two kinds of run. Each step is one call of echo.
type contender interface {
	// chain makes chainLength calls, each with the answer of the one before.
	chain() error
	// fan makes a call for each item, fanWidth at a time.
	fan(items int) error
	close() error
}

// shape is a workload. Its figure is a time unless it has steps.
type shape struct {
	name  string
	runs  int
	width int
	steps int
	run   func(contender) error
}

var shapes = []shape{
	{name: "(a) ms a run", runs: 100, width: 1, run: contender.chain},
	{name: "(b) steps/s", runs: 10 * inFlight, width: inFlight, steps: chainLength, run: contender.chain},
	{name: "(c) ms, 1,000", runs: 2, width: 1, run: func(c contender) error { return c.fan(1000) }},
	{name: "(c) ms, 10,000", runs: 1, width: 1, run: func(c contender) error { return c.fan(10_000) }},
}

func repeat(times, width int, do func() error) error {
	var taken atomic.Int64
	var group errgroup.Group
	for range width {
		group.Go(func() (err error) {
			for err == nil && taken.Add(1) <= int64(times) {
				err = do()
			}
			return err
		})
	}
	return group.Wait()
}

func (s shape) measure(c contender) (float64, error) {
	began := time.Now()
	err := repeat(s.runs, s.width, func() error { return s.run(c) })
	if s.steps > 0 {
		return float64(s.runs*s.steps) / time.Since(began).Seconds(), err
	}
	return millis(time.Since(began)) / float64(s.runs), err
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func main() {
	binary := flag.String("writ", "writ", "the writ binary")
	trials := flag.Int("trials", 5, "how many turns each contender has")
	scale := flag.Bool("scale", false, "measure start-up, memory and a long history instead")
	lambdas := flag.Bool("lambda", false, "measure the start of the Lambda functions instead")
	each := flag.Bool("features", false, "time each feature through each interface instead")
	only := flag.String("only", "", "measure only the shapes or features whose name holds this")
	role := flag.String("role", "", "what a child process is: echo or dbos")
	flag.Parse()
	var err error
	switch *role {
	case "echo":
		err = serveEcho()
	case "dbos":
		err = idleDBOS(flag.Arg(0))
	default:
		err = withEcho(func(dir, url string) error {
			switch {
			case *scale:
				return measureScale(*binary, dir, url, *trials)
			case *lambdas:
				return measureLambdas(dir, *trials)
			case *each:
				return measureFeatures(*binary, dir, url, *trials, *only)
			}
			return compare(*binary, dir, url, *trials, *only)
		})
	}
	if err != nil {
		log.Fatal(err)
	}
}

// entrant makes a contender.
type entrant struct {
	name string
	open func(dir, url string) (contender, error)
}

// others are those that Writ is held against.
var others = []entrant{
	{"Bare mcp-go calls", func(_, url string) (contender, error) { return openFloor(url) }},
	{"DBOS Go, SQLite FULL", func(dir, url string) (contender, error) { return openDBOS(dir, url) }},
}

func compare(binary, dir, url string, trials int, only string) (err error) {
	entrants := append(slices.Clone(others), entrant{"Writ, through HTTP", func(dir, url string) (contender, error) { return openWrit(binary, dir, workspace(url)) }})
	contenders := make([]contender, len(entrants))
	var rows []string
	for i, e := range entrants {
		if contenders[i], err = e.open(dir, url); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		defer func() { err = errors.Join(err, contenders[i].close()) }()
		if err := repeat(2*inFlight, inFlight, contenders[i].chain); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		rows = append(rows, e.name)
	}
	for _, e := range others {
		rows = append(rows, "Writ over "+e.name)
	}

	heading := fmt.Sprintf("Medians of %d trials", trials)
	for _, s := range shapes {
		if !strings.Contains(s.name, only) {
			continue
		}
		figures := make([][]float64, len(rows))
		for range trials {
			turn := make([]float64, len(contenders))
			for i, c := range contenders {
				if turn[i], err = s.measure(c); errors.Is(err, errors.ErrUnsupported) {
					turn[i] = math.NaN()
				} else if err != nil {
					return fmt.Errorf("%s, %s: %w", entrants[i].name, s.name, err)
				}
			}
			for i := range others {
				turn = append(turn, turn[len(others)]/turn[i])
			}
			for i, figure := range turn {
				figures[i] = append(figures[i], figure)
			}
		}
		heading += "\t" + s.name
		for i := range rows {
			rows[i] += fmt.Sprintf("\t%.2f", median(figures[i]))
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	for _, row := range append([]string{heading}, rows...) {
		_, _ = fmt.Fprintln(table, row+"\t")
	}
	return table.Flush()
}
