package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// resident gives a process's resident memory, in MiB.
func (c *child) resident() float64 {
	out, _ := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(c.Process.Pid)).Output()
	kib, _ := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	return kib / 1024
}

func timed(trials int, do func() error) (ms float64, err error) {
	var times []float64
	for range trials {
		began := time.Now()
		err = errors.Join(err, do())
		times = append(times, millis(time.Since(began)))
	}
	return median(times), err
}

func measureScale(binary, dir, url string, trials int) (err error) {
	w, err := openWrit(binary, dir, workspace(url))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	if err := measureStart(w, dir, trials); err != nil {
		return err
	}

	start := func(playbook, status string) func() error {
		return func() error {
			_, err := w.run(`{"playbook": "`+playbook+`"}`, status, 0)
			return err
		}
	}
	id, err := w.run(`{"playbook": "brief"}`, "succeeded", 0)
	stored := 1
	for _, runs := range []int{1000, 100_000} {
		err = errors.Join(err, repeat(runs-stored, inFlight, start("brief", "succeeded")))
		stored = runs
		list, listErr := timed(4*trials, func() error { _, err := w.command("runs"); return err })
		show, showErr := timed(4*trials, func() error { _, err := w.command("show", id); return err })
		page, pageErr := timed(40*trials, func() error { _, err := w.request(http.MethodGet, "/v1/runs", ""); return err })
		verify, verifyErr := timed(1, func() error { _, err := w.command("audit", "verify"); return err })
		export, exportErr := timed(1, func() error { _, err := w.command("audit", "export"); return err })
		if err := errors.Join(err, listErr, showErr, pageErr, verifyErr, exportErr); err != nil {
			return err
		}
		fmt.Printf("With %d runs: writ runs %.1f ms, writ show %.1f ms, GET /v1/runs %.2f ms, audit verify %.0f ms, audit export %.0f ms\n", runs, list, show, page, verify, export)
	}
	err = repeat(10_000, inFlight, start("wait", "waiting"))
	fmt.Printf("With 10,000 runs waiting: %.0f MiB\n", w.resident())
	return err
}

// measureStart times each process, on a database that exists, until it says that it is ready.
func measureStart(w *writ, dir string, trials int) error {
	var ready, memory [2][]float64
	for trial := range trials + 1 {
		if err := w.close(); err != nil {
			return err
		}
		for i, start := range []func() (*child, error){
			func() (*child, error) { return spawn(os.Args[0], "-role", "dbos", dir) },
			func() (*child, error) { err := w.serve(); return w.child, err },
		} {
			began := time.Now()
			c, err := start()
			took := millis(time.Since(began))
			if err != nil {
				return err
			}
			if time.Sleep(500 * time.Millisecond); trial > 0 {
				ready[i], memory[i] = append(ready[i], took), append(memory[i], c.resident())
			}
			if c != w.child {
				if err := c.close(); err != nil {
					return err
				}
			}
		}
	}
	for i, name := range []string{"DBOS", "Writ"} {
		fmt.Printf("%s: ready in %.1f ms, %.0f MiB idle\n", name, median(ready[i]), median(memory[i]))
	}
	return nil
}
