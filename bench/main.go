// Command bench measures Writ beside bare MCP calls and DBOS. Machines are
// noisy, so the contenders take turns in one run and only their ratios count.
// It is a module of its own, to keep the peers out of Writ's go.mod.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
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
			if *scale {
				return measureScale(*binary, dir, url, *trials)
			}
			return compare(*binary, dir, url, *trials)
		})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(binary, dir, url string, trials int) (err error) {
	names := []string{"Bare mcp-go calls", "DBOS Go, SQLite FULL", "Writ, through HTTP"}
	contenders := make([]contender, len(names))
	for i, open := range []func() (contender, error){
		func() (contender, error) { return openFloor(url) },
		func() (contender, error) { return openDBOS(dir, url) },
		func() (contender, error) { return openWrit(binary, dir, url) },
	} {
		if contenders[i], err = open(); err != nil {
			return fmt.Errorf("%s: %w", names[i], err)
		}
		defer func() { err = errors.Join(err, contenders[i].close()) }()
		if err := repeat(2*inFlight, inFlight, contenders[i].chain); err != nil {
			return fmt.Errorf("%s: %w", names[i], err)
		}
	}

	rows := append(names, "Writ over bare", "Writ over DBOS")
	heading := ""
	for _, s := range shapes {
		figures := make([][]float64, len(rows))
		for range trials {
			var turn [3]float64
			for i, c := range contenders {
				if turn[i], err = s.measure(c); err != nil {
					return fmt.Errorf("%s, %s: %w", names[i], s.name, err)
				}
			}
			for i, figure := range append(turn[:], turn[2]/turn[0], turn[2]/turn[1]) {
				figures[i] = append(figures[i], figure)
			}
		}
		heading += "\t" + s.name
		for i := range rows {
			rows[i] += fmt.Sprintf("\t%.2f", median(figures[i]))
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	for _, row := range append([]string{fmt.Sprintf("Medians of %d trials", trials) + heading}, rows...) {
		_, _ = fmt.Fprintln(table, row+"\t")
	}
	return table.Flush()
}
