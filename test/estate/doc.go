// Package estate holds the engine to what the manual says of failures. Generated
// playbooks run against a simulated estate, whose real state the test knows, while
// tools fail, processes die and people interfere. Each time that a run ends, an
// oracle compares what the API says of it with the estate. The oracle follows
// docs/failures.md, and shares no code with the engine.
//
// A seed fixes the playbook and the faults. It fixes the order of events too, but
// for goroutines that become ready at the same instant of the virtual clock.
//
//	go test ./test/estate -run Schedules -timeout 0 -schedules 100000
//	go test ./test/estate -run Schedules -first-seed 1234 -schedules 1
package estate
