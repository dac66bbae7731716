package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"writ/shared/lang/expr"
)

// Diagnostic is one fault in a workspace's files.
type Diagnostic struct {
	expr.Pos
	Message string `json:"message"`
	Warning bool   `json:"warning"`
}

func (d Diagnostic) String() string {
	fault := expr.Error{Pos: d.Pos, Message: d.Message}
	if d.Warning {
		fault.Message = "warning: " + d.Message
	}
	return fault.Error()
}

// Diagnostics is every fault that a pass found.
type Diagnostics []Diagnostic

// Errorf adds an error.
func (d *Diagnostics) Errorf(pos expr.Pos, format string, args ...any) {
	*d = append(*d, Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (d *Diagnostics) Warnf(pos expr.Pos, format string, args ...any) {
	*d = append(*d, Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Error gives one diagnostic to a line.
func (d Diagnostics) Error() string {
	lines := make([]string, len(d))
	for i, diagnostic := range d {
		lines[i] = diagnostic.String()
	}
	return strings.Join(lines, "\n")
}

// Err gives the errors, without the warnings, as Diagnostics; nil if there are none.
func (d Diagnostics) Err() error {
	errs := slices.DeleteFunc(slices.Clone(d), func(d Diagnostic) bool { return d.Warning })
	if len(errs) == 0 {
		return nil
	}
	return errs
}

// Sorted puts the diagnostics in order of place, and drops the repeats that
// come from reading an anchor more than once.
func (d Diagnostics) Sorted() Diagnostics {
	slices.SortFunc(d, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(d)
}
