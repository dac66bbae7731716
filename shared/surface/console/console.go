// Package console serves the web console: static files that need no build, and
// the one route that signs a browser in. Everything else goes through the
// public API with a bearer token, so the console can do nothing that a script cannot.
package console

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"writ/shared/base/auth"
	"writ/shared/service/api"
	"writ/shared/surface/httpapi"
)

//go:embed static
var static embed.FS

// policy lets nothing load or run but the console's own files, and no script write markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Console is the console of one deployment.
type Console struct {
	Tokens auth.Tokens
	// Issuer is nil where people sign in only by link or token.
	Issuer *auth.OIDC

	links sync.Map
}

// Mount adds the console's routes, all of them open.
func (c *Console) Mount(s *httpapi.Server) {
	files, _ := fs.Sub(static, "static")
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		http.FileServerFS(files).ServeHTTP(w, r)
	}
	s.Open.HandleFunc("GET /{$}", serve)
	s.Open.Handle("GET /console/{file}", http.StripPrefix("/console", http.HandlerFunc(serve)))
	s.Open.HandleFunc("POST /console/session", c.signIn)
}

const (
	linkLife    = 15 * time.Minute
	sessionLife = 12 * time.Hour
)

type link struct {
	who     auth.Principal
	expires time.Time
}

// Link gives the fragment of a URL that signs one browser in as somebody. Being
// a fragment, it is sent to no server and appears in no access log.
func (c *Console) Link(who auth.Principal) string {
	code := rand.Text()
	// Only at the CLI can the owner stand in for an approver.
	who.Owner = false
	c.links.Store(code, link{who, time.Now().Add(linkLife)})
	return "/#/sign-in/" + code
}

// session is a link's code, or else what an OIDC issuer sent the browser back with.
type session struct {
	Link, Code, Verifier, Redirect string
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	var req session
	token, err := "", json.NewDecoder(r.Body).Decode(&req)
	if err == nil {
		token, err = c.token(r.Context(), req)
	}
	if err != nil {
		httpapi.WriteJSON(w, http.StatusUnauthorized, &api.Error{Status: http.StatusUnauthorized, Message: err.Error()})
		return
	}
	httpapi.WriteJSON(w, http.StatusOK, api.NewToken{Token: token})
}

// token exchanges a code here rather than in the browser, so the page has to reach no other origin.
func (c *Console) token(ctx context.Context, req session) (string, error) {
	if req.Code == "" || c.Issuer == nil {
		found, _ := c.links.LoadAndDelete(req.Link)
		l, _ := found.(link)
		now := time.Now().UTC()
		if now.After(l.expires) {
			return "", errors.New("that link has been used or has expired; restart `writ serve` for another, or sign in with a token")
		}
		return c.Tokens.Issue(ctx, auth.Token{Name: "console", Principal: l.who, Creator: l.who.Name(), Created: now, Expires: now.Add(sessionLife)})
	}
	endpoint, err := c.Issuer.Endpoint(ctx)
	if err != nil {
		return "", err
	}
	endpoint.AuthStyle = oauth2.AuthStyleInParams
	config := oauth2.Config{ClientID: c.Issuer.ClientID, Endpoint: endpoint, RedirectURL: req.Redirect}
	granted, err := config.Exchange(ctx, req.Code, oauth2.VerifierOption(req.Verifier))
	if err != nil {
		return "", err
	}
	token, _ := granted.Extra("id_token").(string)
	_, err = c.Issuer.Verify(ctx, token)
	return token, err
}
