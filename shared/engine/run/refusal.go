package run

import (
	"errors"
	"fmt"
)

// Kinds of refusal. Every other error is a fault of the machinery, worth a retry.
var (
	ErrNotFound  = errors.New("not found")
	ErrInvalid   = errors.New("invalid")
	ErrForbidden = errors.New("forbidden")
	ErrState     = errors.New("not possible now")
	ErrOverload  = errors.New("too many runs")
)

type refusal struct {
	kind error
	error
}

func (r refusal) Unwrap() []error { return []error{r.kind, r.error} }

// Refuse makes an error of a kind, without the kind's own words in its message.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

// IsRefusal reports whether err itself, not merely something that it wraps, was made by Refuse.
func IsRefusal(err error) bool {
	_, ok := err.(refusal)
	return ok
}
