// Package client is an api.Service on the other side of HTTP. It builds each
// request from the same struct tags that the server reads it by.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"golang.org/x/oauth2"

	"writ/shared/service/api"
)

// Client reaches a deployment.
type Client struct {
	// URL is what the routes' paths are added to.
	URL string
	// HTTP adds the credentials.
	HTTP *http.Client
}

var _ api.Service = (*Client)(nil)

// WithToken reaches a deployment with a bearer token.
func WithToken(address, token string) *Client {
	source := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})
	return New(address, &oauth2.Transport{Source: source})
}

// New reaches a deployment through a transport that adds credentials. It
// follows no redirect, which would take them along.
func New(address string, transport http.RoundTripper) *Client {
	return &Client{URL: strings.TrimSuffix(address, "/"), HTTP: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func call[Out any](ctx context.Context, c *Client, name string, in any) (*Out, error) {
	req, err := c.request(ctx, api.Routes[name], reflect.ValueOf(in).Elem())
	if err != nil {
		return nil, err
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", c.URL, err)
	}
	if resp.StatusCode/100 != 2 {
		failure := &api.Error{}
		if json.Unmarshal(body, failure) != nil || failure.Message == "" {
			failure.Message = fmt.Sprintf("%s answered %s", c.URL, resp.Status)
		}
		failure.Status = resp.StatusCode
		return nil, failure
	}
	out := new(Out)
	if err := json.Unmarshal(body, out); err != nil {
		return nil, fmt.Errorf("%s does not answer as Writ does: %w", c.URL, err)
	}
	return out, nil
}

func (c *Client) request(ctx context.Context, route api.Route, in reflect.Value) (*http.Request, error) {
	path, query, header := route.Path, url.Values{}, http.Header{}
	var body []byte
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		switch text := fmt.Sprint(value); {
		case field.Name == "Body" && (value.Kind() != reflect.Pointer || !value.IsNil()):
			var err error
			if body, err = json.Marshal(value.Interface()); err != nil {
				return nil, err
			}
			header.Set("Content-Type", "application/json")
		case field.Tag.Get("path") != "":
			path = strings.Replace(path, "{"+field.Tag.Get("path")+"}", url.PathEscape(text), 1)
		case value.IsZero():
		case field.Tag.Get("query") != "":
			query.Set(field.Tag.Get("query"), text)
		case field.Tag.Get("header") != "":
			header.Set(field.Tag.Get("header"), text)
		}
	}
	req, err := http.NewRequestWithContext(ctx, route.Method, c.URL+path, bytes.NewReader(body))
	if err == nil {
		req.URL.RawQuery, req.Header = query.Encode(), header
	}
	return req, err
}
