// Package httpapi serves an api.Service over HTTP, the same on a laptop and
// behind API Gateway. Authentication wraps the whole mux, so a route is closed
// unless it was mounted as open.
package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"writ/shared/base/auth"
	"writ/shared/base/value"
	"writ/shared/service/api"
)

// Server is the HTTP side of a deployment.
type Server struct {
	// Closed routes see their caller in the request's context; Open ones get no
	// caller and must need none.
	Closed, Open *http.ServeMux
	// Challenge holds the parameters that tell a client without a token where to get one.
	Challenge string

	authenticate Authenticator
	log          *slog.Logger
}

// Authenticator says who sent a request, or fails with auth.ErrUnauthenticated.
type Authenticator func(*http.Request) (auth.Principal, error)

// Bearer authenticates by the token in the Authorization header.
func Bearer(verify func(ctx context.Context, token string) (auth.Principal, error)) Authenticator {
	return func(r *http.Request) (auth.Principal, error) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
			return auth.Principal{}, fmt.Errorf("%w: send a token as Authorization: Bearer TOKEN", auth.ErrUnauthenticated)
		}
		return verify(r.Context(), token)
	}
}

// MaxBody is the size of the largest request.
const MaxBody = 6 << 20

// New serves a service.
func New(s api.Service, authenticate Authenticator, log *slog.Logger) *Server {
	server := &Server{Closed: http.NewServeMux(), Open: http.NewServeMux(), authenticate: authenticate, log: log}
	server.Open.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	// Reflecting over every type takes longer than the rest of starting up.
	routes := sync.OnceValue(func() http.Handler { return server.routes(s) })
	server.Closed.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { routes().ServeHTTP(w, r) })
	return server
}

var crossSite http.CrossOriginProtection

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, MaxBody+1)
	if err := crossSite.Check(r); err != nil {
		s.refuse(w, r, &api.Error{Status: http.StatusForbidden, Message: "a page of another site cannot send requests here"})
		return
	}
	if _, pattern := s.Open.Handler(r); pattern != "" {
		s.Open.ServeHTTP(w, r)
		return
	}
	caller, err := s.authenticate(r)
	if err != nil {
		w.Header().Set("WWW-Authenticate", strings.TrimSpace("Bearer "+s.Challenge))
		s.refuse(w, r, s.failure(r.Context(), err))
		return
	}
	s.Closed.ServeHTTP(w, r.WithContext(auth.With(r.Context(), caller)))
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// A caller that has gone away cannot be told.
	_ = json.NewEncoder(w).Encode(v)
}

func (s *Server) failure(ctx context.Context, err error) *api.Error {
	failure := api.ErrorOf(err)
	if failure.Status >= http.StatusInternalServerError && ctx.Err() == nil {
		s.log.ErrorContext(ctx, "a request failed", "error", err)
	}
	if failure.Status == http.StatusForbidden {
		caller, _ := auth.From(ctx)
		s.log.WarnContext(ctx, "a request was refused", "caller", caller.Identity, "reason", value.Printable(failure.Message))
	}
	return failure
}
