// Package faults runs generated playbooks under generated policies, with the
// real service, executor and interpreter over a journal in memory, while
// processes die and deliveries are doubled, delayed and dropped. A seed fixes
// the playbook, the policy and the faults, but not Go's scheduling.
package faults
