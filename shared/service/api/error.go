package api

import (
	"errors"
	"net/http"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/lang/playbook"
)

// Error is a refusal or a failure, as it crosses the wire.
type Error struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
	// Missing lists the inputs of Playbook that have to be given.
	Playbook string          `json:"playbook,omitempty"`
	Missing  playbook.Inputs `json:"missing,omitempty"`
	// Inputs and Profile hold what was worked out from the request's words.
	Inputs  Object `json:"inputs,omitempty"`
	Profile string `json:"profile,omitempty"`
	// Answer is set when the request called for no run, and Message answers it.
	Answer bool `json:"answer,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// GetStatus gives the HTTP status.
func (e *Error) GetStatus() int { return e.Status }

var statuses = []struct {
	kind   error
	status int
}{
	{auth.ErrUnauthenticated, http.StatusUnauthorized},
	{run.ErrForbidden, http.StatusForbidden},
	{run.ErrInvalid, http.StatusUnprocessableEntity},
	{run.ErrNotFound, http.StatusNotFound},
	{catalog.ErrNotFound, http.StatusNotFound},
	{run.ErrState, http.StatusConflict},
	{journal.ErrTampered, http.StatusConflict},
	{run.ErrOverload, http.StatusTooManyRequests},
}

// Unwrap gives the kind of refusal, so that errors.Is works on either side of the wire.
func (e *Error) Unwrap() error {
	for _, s := range statuses {
		if s.status == e.Status {
			return s.kind
		}
	}
	return nil
}

// ErrorOf gives any error of a Service its wire form.
func ErrorOf(err error) *Error {
	if e := (*Error)(nil); errors.As(err, &e) {
		return e
	}
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return &Error{Status: s.status, Message: err.Error()}
		}
	}
	return &Error{Status: http.StatusInternalServerError, Message: err.Error()}
}
