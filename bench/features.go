package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
)

// runs are the features that a playbook shows, each with how its run ends. In
// the steps, N is 200 at the usual size, and M is 20.
var runs = []struct{ name, status, steps string }{
	{"passes", "succeeded", `
  - foreach: ${{ lists.range(N) }}
    concurrency: 8
    steps:
      - {id: a, call: bench.look, with: {text: "host-${{ item }}"}}
      - {id: b, if: "index % 3 != 0", call: bench.echo, with: {text: "${{ steps.a }}"}}`},
	{"batches", "succeeded", `
  - foreach: ${{ lists.range(N) }}
    batch: 10
    steps:
      - call: bench.echo
        with: {text: "host-${{ item }}"}
        precondition: {call: bench.look, with: {text: up}, expect: "result == 'up'"}
        verify: {call: bench.look, with: {text: up}, expect: "result == 'up'"}`},
	{"loop", "succeeded", `
  - loop: {until: "index + 1 == N", max: N}
    steps: [{call: bench.look, with: {text: "${{ string(index) }}"}}]`},
	{"nested", "succeeded", `
  - foreach: ${{ lists.range(N) }}
    concurrency: 8
    steps:
      - switch:
          - {when: "item % 2 == 0", steps: [{playbook: generated-0, with: {host: "h${{ item }}"}}]}
          - steps: [{join: any, parallel: [{call: bench.look, with: {text: a}}, {call: bench.look, with: {text: b}}]}]`},
	{"rollback", "rolled_back", `
  - foreach: ${{ lists.range(N) }}
    concurrency: 8
    steps: [{call: bench.echo, with: {text: "host-${{ item }}"}, undo: {call: bench.echo, with: {text: "${{ result }}"}}}]
  - {call: bench.look, with: {text: down}, expect: "result == 'up'"}`},
	{"children", "succeeded", `
  - foreach: ${{ lists.range(M) }}
    steps: [{playbook: looks, detach: true}]`},
	{"large-value", "succeeded", `
  - {id: rows, set: "${{ lists.range(M * 500).map(i, {'id': i, 'name': 'host-' + string(i), 'tags': ['web', 'eu-west-1']}) }}"}
  - {id: back, call: bench.look, with: {text: "${{ toJson(steps.rows) }}"}}
  - check: steps.back.filter(r, r.id % 2 == 0).size() == M * 250`},
	{"sql", "succeeded", `
  - {call: db.insert, with: {table: hosts, rows: "${{ lists.range(N * 4).map(i, {'id': i, 'name': 'host-' + string(i)}) }}"}}
  - {call: db.query, with: {sql: "SELECT * FROM hosts LIMIT N * 4"}}`},
}

// estate is a workspace of the usual size, or a multiple of it.
func estate(url string, size int) map[string]string {
	files := workspace(url)
	files["registry/servers/db.yaml"] = "builtin: sql\nconfig: {sqlite: hosts.db, create: true}"
	files["playbooks/looks.yaml"] = "steps: [{call: bench.look, with: {text: up}}]"
	sized := strings.NewReplacer("(N", fmt.Sprint("(", 200*size), " N", fmt.Sprint(" ", 200*size), "(M", fmt.Sprint("(", 20*size), " M ", fmt.Sprint(" ", 20*size, " "))
	for _, r := range runs {
		files["playbooks/"+r.name+".yaml"] = "steps:" + sized.Replace(r.steps)
	}
	long := "steps:\n  - {id: s0, call: bench.look, with: {text: up}}\n"
	for i := 1; i < 39*size; i++ {
		long += fmt.Sprintf("  - {id: s%d, needs: [s%d], call: bench.echo, with: {text: \"${{ steps.s%d }}\"}}\n", i, i/2, max(0, i-7))
	}
	files["playbooks/graph.yaml"] = long
	for i := range 50 * size {
		files[fmt.Sprintf("playbooks/generated-%d.yaml", i)] = fmt.Sprintf(`description: Restart service %d on a host of team %d
inputs: {host: {type: string}}
steps:
  - {id: before, call: bench.look, with: {text: "${{ inputs.host }}/%[1]d"}}
  - {id: restart, if: "steps.before != 'stopped-%[1]d'", call: bench.echo, with: {text: "${{ inputs.host }}"}}`, i, i%7)
		files[fmt.Sprintf("playbooks/generated-%d.test.yaml", i)] = `mocks: [{call: bench.look, result: up}, {call: bench.echo, result: ok}]
tests: [{name: restarts, inputs: {host: web-1}, expect: {status: succeeded}}]`
	}
	return files
}

// feature says how each interface does one thing. Where one cannot, it is nil.
type feature struct {
	name string
	by   [len(ways)]func(*subject) error
}

// subject is a server, and a run of it that has ended.
type subject struct {
	*writ
	id string
}

func features() (all []feature) {
	for _, r := range append(runs, struct{ name, status, steps string }{name: "graph", status: "succeeded"}) {
		f := feature{name: "run " + r.name}
		for i, way := range ways {
			f.by[i] = func(s *subject) error { return way.run(s.writ, r.name, r.status) }
		}
		all = append(all, f)
	}
	add := func(name string, by ...func(*subject) error) {
		f := feature{name: name}
		copy(f.by[:], by)
		all = append(all, f)
	}
	add("plan", cli("plan", "passes"), post("/v1/runs?wait=5m", `{"playbook": "passes", "dry": true}`), tool("plan", `{"playbook": "passes"}`))
	add("ask", cli("ask", "restart service 3 host=web-1", "--plan"), post("/v1/runs?wait=5m", `{"request": "restart service 3 host=web-1"}`),
		tool("start", `{"request": "restart service 3 host=web-1"}`), func(s *subject) error { _, err := s.chat("restart service 3 host=web-1"); return err })
	add("search", cli("search", "restart a service"), get("/v1/search?q=restart+a+service"), tool("search", `{"query": "restart a service"}`))
	add("list playbooks", nil, get("/v1/playbooks"), func(s *subject) error { _, err := s.mcp("tools/list", "{}"); return err })
	add("show a run", cli("show", "RUN"), get("/v1/runs/RUN"), tool("follow", `{"run": "RUN"}`))
	add("show a step", cli("show", "RUN", "foreach_1[1].b"), get("/v1/runs/RUN/step?path=foreach_1[1].b"))
	add("audit", cli("audit", "RUN"), get("/v1/runs/RUN/audit"))
	add("verify a run", cli("audit", "verify", "RUN"), get("/v1/runs/RUN/export"))
	add("verify all", cli("audit", "verify"), get("/v1/audit/verify"))
	add("list runs", cli("runs"), get("/v1/runs"))
	add("usage", cli("usage"), get("/v1/usage"))
	add("check", cli("check"))
	add("test", cli("test"))
	add("export", cli("export", "graph", "--format", "asl"))
	return all
}

// measureFeatures times each feature through each interface, at the usual size and at ten times that.
func measureFeatures(binary, dir, url string, trials int, only string) (err error) {
	var subjects [2]*subject
	for i, size := range []int{1, 10} {
		s := &subject{}
		if s.writ, err = openWrit(binary, filepath.Join(dir, fmt.Sprint(size)), estate(url, size)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.close()) }()
		if _, err = s.command("call", "db.execute", "sql=CREATE TABLE hosts (id, name)", "--yes"); err == nil {
			s.id, err = s.run(`{"playbook": "passes"}`, "succeeded", anyNumber)
		}
		if subjects[i] = s; err != nil {
			return err
		}
	}
	if only == "console" {
		return errors.Join(subjects[0].browse("1x", trials), subjects[1].browse("10x", trials))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', tabwriter.AlignRight)
	row := "ms at 1x / 10x"
	for _, way := range ways {
		row += "\t" + way.name
	}
	_, _ = fmt.Fprintln(table, row+"\t")
	for _, f := range features() {
		if row = f.name; !strings.Contains(f.name, only) {
			continue
		}
		for i, do := range f.by {
			if row += "\t"; do == nil {
				continue
			}
			small, smallErr := timed(trials, func() error { return do(subjects[0]) })
			large, largeErr := timed(trials, func() error { return do(subjects[1]) })
			if err := errors.Join(smallErr, largeErr); err != nil {
				return errors.Join(table.Flush(), fmt.Errorf("%s, through %s: %w", f.name, ways[i].name, err))
			}
			row += fmt.Sprintf("%.1f / %.1f", small, large)
		}
		_, _ = fmt.Fprintln(table, row+"\t")
	}
	return table.Flush()
}
