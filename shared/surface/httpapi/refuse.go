package httpapi

import (
	"net/http"

	"writ/shared/service/api"
)

// Refuser is a closed handler whose protocol has its own shape for errors.
type Refuser interface {
	Refuse(w http.ResponseWriter, failure *api.Error)
}

// refuse turns a request away before it has reached its handler.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, failure *api.Error) {
	handler, _ := s.Closed.Handler(r)
	if own, ok := handler.(Refuser); ok {
		own.Refuse(w, failure)
		return
	}
	WriteJSON(w, failure.Status, failure)
}
