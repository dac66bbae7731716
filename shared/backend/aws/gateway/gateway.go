// Package gateway serves an http.Handler to API Gateway's REST proxy events,
// with replies streamed or buffered.
package gateway

import (
	"context"
	"encoding/base64"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"writ/shared/backend/aws/stack"
	"writ/shared/base/auth"
	"writ/shared/base/value"
	"writ/shared/surface/httpapi"
)

// The longest that a request may ask to wait: API Gateway gives up on a buffered
// reply after 29 seconds, and on a stream that has been silent for 5 minutes.
const (
	bufferedWait = 20 * time.Second
	streamedWait = 4 * time.Minute
)

type signerKey struct{}

// Authenticate believes API Gateway about a request under the IAM prefix, whose
// signature it has checked and removed, and leaves every other to bearer.
func Authenticate(bearer httpapi.Authenticator) httpapi.Authenticator {
	return func(r *http.Request) (auth.Principal, error) {
		if arn, _ := r.Context().Value(signerKey{}).(string); arn != "" {
			return auth.Principal{Identity: "iam:" + arn}, nil
		}
		return bearer(r)
	}
}

func request(ctx context.Context, e events.APIGatewayProxyRequest, longestWait time.Duration) (*http.Request, error) {
	if e.Resource == stack.IAMPrefix+"/{proxy+}" {
		ctx = context.WithValue(ctx, signerKey{}, e.RequestContext.Identity.UserArn)
	}
	var body io.Reader = strings.NewReader(e.Body)
	if e.IsBase64Encoded {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	r, err := http.NewRequestWithContext(ctx, e.HTTPMethod, "/", body)
	if err != nil {
		return nil, err
	}
	// Unlike the event's path, this has neither the prefix nor a custom domain's base path.
	r.URL.RawPath = "/" + e.PathParameters["proxy"]
	if r.URL.Path, err = url.PathUnescape(r.URL.RawPath); err != nil {
		r.URL.Path = r.URL.RawPath
	}
	query := url.Values(e.MultiValueQueryStringParameters)
	if wait, err := value.Duration(query.Get("wait")); err == nil && wait > longestWait {
		query.Set("wait", longestWait.String())
	}
	for name, values := range e.MultiValueHeaders {
		for _, value := range values {
			r.Header.Add(name, value)
		}
	}
	r.URL.RawQuery, r.Host, r.RemoteAddr = query.Encode(), r.Header.Get("Host"), e.RequestContext.Identity.SourceIP
	return r, nil
}

// Buffered gives the handler for an API that takes each reply whole.
func Buffered(h http.Handler) func(context.Context, events.APIGatewayProxyRequest) (*events.APIGatewayProxyResponse, error) {
	return func(ctx context.Context, e events.APIGatewayProxyRequest) (*events.APIGatewayProxyResponse, error) {
		r, err := request(ctx, e, bufferedWait)
		if err != nil {
			return nil, err
		}
		w := httptest.NewRecorder()
		h.ServeHTTP(w, r)
		reply := &events.APIGatewayProxyResponse{StatusCode: w.Code, MultiValueHeaders: w.Header(), Body: w.Body.String()}
		if !utf8.ValidString(reply.Body) {
			reply.Body, reply.IsBase64Encoded = base64.StdEncoding.EncodeToString(w.Body.Bytes()), true
		}
		return reply, nil
	}
}

// Streamed gives the handler for an API that streams. It returns as soon as the
// header is complete, and Lambda then reads the body as it is written.
func Streamed(h http.Handler, log *slog.Logger) func(context.Context, events.APIGatewayProxyRequest) (*events.APIGatewayProxyStreamingResponse, error) {
	return func(ctx context.Context, e events.APIGatewayProxyRequest) (*events.APIGatewayProxyStreamingResponse, error) {
		r, err := request(ctx, e, streamedWait)
		if err != nil {
			return nil, err
		}
		reader, writer := io.Pipe()
		w := &stream{header: http.Header{}, body: writer, begun: make(chan struct{})}
		go func() {
			defer func() {
				var failure error
				if cause := recover(); cause != nil {
					log.Error("a request panicked", "cause", cause, "stack", string(debug.Stack()))
					if w.flushed {
						failure = http.ErrAbortHandler
					} else {
						w.status, w.sent = http.StatusInternalServerError, http.Header{}
					}
				}
				w.finish()
				writer.CloseWithError(failure)
			}()
			h.ServeHTTP(w, r)
		}()
		<-w.begun
		return &events.APIGatewayProxyStreamingResponse{StatusCode: w.status, MultiValueHeaders: w.sent, Body: reader}, nil
	}
}

type stream struct {
	header, sent http.Header
	status       int
	body         io.Writer
	flushed      bool
	begun        chan struct{}
}

func (s *stream) Header() http.Header { return s.header }

func (s *stream) WriteHeader(status int) {
	if s.status == 0 {
		s.status, s.sent = status, s.header.Clone()
	}
}

func (s *stream) Write(p []byte) (int, error) {
	if s.WriteHeader(http.StatusOK); len(p) == 0 {
		return 0, nil
	}
	s.Flush()
	return s.body.Write(p)
}

// Flush has only the header to send, since the body is never held back.
func (s *stream) Flush() {
	if s.WriteHeader(http.StatusOK); !s.flushed {
		s.flushed = true
		close(s.begun)
	}
}

// finish gives a reply with no body its length. Lambda has been reported to leave
// such a stream open, and a client that expected chunks would wait for its end.
func (s *stream) finish() {
	s.WriteHeader(http.StatusOK)
	if !s.flushed && s.status != http.StatusNoContent && s.status != http.StatusNotModified && s.sent.Get("Content-Length") == "" {
		s.sent.Set("Content-Length", "0")
	}
	s.Flush()
}
