package aws

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"writ/shared/backend/aws/stack"
	"writ/shared/backend/aws/storage"
	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/lang/catalog"
)

// ServerEvent is what a server's own function is invoked with. It names a
// published catalog and no address, so its sender cannot redirect a secret.
type ServerEvent struct {
	// Op is ready, call or probe.
	Op      string `json:"op"`
	Catalog string `json:"catalog"`
	Run     string `json:"run,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Profile string `json:"profile,omitempty"`
	Args    parcel `json:"args,omitzero"`
	// Reply holds the state and the content of a tools.Reply.
	Reply    parcel    `json:"reply,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
}

type serverAnswer struct {
	Value   parcel         `json:"value,omitzero"`
	Failure *tools.Error   `json:"failure,omitempty"`
	Health  []tools.Health `json:"health,omitempty"`
}

// parcel is a value on its way between functions: JSON text, or the object that holds it.
type parcel struct {
	JSON   string `json:"json,omitempty"`
	Object string `json:"object,omitempty"`
}

const (
	// maxInline keeps two parcels inside Lambda's 6 MB even if every byte is escaped.
	maxInline = 480 << 10
	// answerTime is how long past a deadline a function has to say how the call went.
	answerTime = 2 * time.Second
	probeTime  = 15 * time.Second
)

func (f *Function) pack(ctx context.Context, server string, val any) (parcel, error) {
	text, err := value.Encode(val)
	if err != nil || len(text) <= maxInline {
		return parcel{JSON: string(text)}, err
	}
	p := parcel{Object: rand.Text()}
	return p, f.Data.Put(ctx, stack.Transfers+server+"/"+p.Object, text)
}

func (f *Function) unpack(ctx context.Context, server string, p parcel) (_ any, err error) {
	text := []byte(cmp.Or(p.JSON, "null"))
	if p.Object != "" {
		if text, err = f.Data.Get(ctx, stack.Transfers+server+"/"+p.Object); err != nil {
			return nil, err
		}
	}
	return value.Decode(text)
}

// servers is a tools.Caller that sends the calls of a server with an aws block through its function.
type servers struct {
	*tools.Pool
	f *Function
}

func apart(req tools.Request) bool {
	s := req.Catalog.Servers[req.Server]
	return s != nil && s.AWS != nil
}

func (s *servers) Ready(ctx context.Context, req tools.Request) error {
	if !apart(req) {
		return s.Pool.Ready(ctx, req)
	}
	_, failure := s.send(ctx, "ready", req)
	if failure != nil {
		failure.Delivery = tools.NotSent
		return failure
	}
	return nil
}

func (s *servers) Call(ctx context.Context, req tools.Request) (any, error) {
	if !apart(req) {
		return s.Pool.Call(ctx, req)
	}
	value, failure := s.send(ctx, "call", req, onlyIfThrottled)
	if failure != nil {
		return nil, failure
	}
	return value, nil
}

const throttled = "TooManyRequestsException"

// onlyIfThrottled repeats an invocation only when Lambda has said that it did not make it.
func onlyIfThrottled(o *lambda.Options) {
	o.Retryer = retry.NewStandard(func(so *retry.StandardOptions) {
		so.MaxAttempts, so.MaxBackoff, so.RateLimiter = 4, 2*time.Second, ratelimit.None
		so.Retryables = []retry.IsErrorRetryable{retry.RetryableErrorCode{Codes: map[string]struct{}{throttled: {}}}}
	})
}

func (s *servers) send(ctx context.Context, op string, req tools.Request, options ...func(*lambda.Options)) (any, *tools.Error) {
	e := ServerEvent{Op: op, Catalog: req.Catalog.Digest, Run: req.Run, Tool: req.Tool, Profile: req.Profile}
	var err error
	if e.Args, err = s.f.pack(ctx, req.Server, req.Args); err == nil && req.Reply != nil {
		e.Reply, err = s.f.pack(ctx, req.Server, map[string]any{"state": req.Reply.State, "content": req.Reply.Content})
	}
	if err != nil {
		return nil, tools.Errorf(tools.NotSent, "%s.%s: %v", req.Server, req.Tool, err)
	}
	ctx, cancel := e.within(ctx)
	defer cancel()
	got, err := call[serverAnswer](ctx, s.f, s.f.ServerFunction(req.Server), e, options...)
	switch {
	case Refused(err, "ResourceNotFoundException", "AccessDeniedException"):
		return nil, tools.Errorf(tools.NotSent, "%s has an aws block but no function yet; run `cdk deploy -c env=%s` (%v)", req.Server, s.f.Env, err)
	case Refused(err, throttled):
		failure := tools.Errorf(tools.NotSent, "%s.%s: Lambda has no concurrency left for the server's function: %v", req.Server, req.Tool, err)
		failure.Throttled = true
		return nil, failure
	case err != nil:
		return nil, tools.Errorf(delivery(err), "%s.%s: %v", req.Server, req.Tool, err)
	case got.Failure != nil:
		return nil, got.Failure
	}
	value, err := s.f.unpack(ctx, req.Server, got.Value)
	if err != nil {
		return nil, tools.Errorf(tools.Garbled, "%s.%s answered, but its result was lost on the way: %v", req.Server, req.Tool, err)
	}
	return value, nil
}

// within hands the context's deadline to the function, and gives a context that outlasts it.
func (e *ServerEvent) within(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	e.Deadline = deadline
	return context.WithDeadline(context.WithoutCancel(ctx), deadline.Add(answerTime))
}

// delivery knows that the function did not run only if Lambda turned the request away or was never reached.
func delivery(err error) tools.Delivery {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" || storage.Status(err)/100 == 4 && storage.Status(err) != 408 {
		return tools.NotSent
	}
	return tools.Lost
}

func (s *servers) probe(ctx context.Context, digest string) ([]tools.Health, error) {
	c, err := s.f.Catalogs.Get(ctx, digest)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	names := slices.Sorted(maps.Keys(c.Servers))
	reports := make([][]tools.Health, len(names))
	var probes sync.WaitGroup
	for i, name := range names {
		probes.Go(func() {
			if c.Servers[name].AWS == nil {
				reports[i] = s.Probe(ctx, only(c, name), s.f.Env)
				return
			}
			e := ServerEvent{Op: "probe", Catalog: digest}
			ctx, cancel := e.within(ctx)
			defer cancel()
			got, err := call[serverAnswer](ctx, s.f, s.f.ServerFunction(name), e)
			if reports[i] = got.Health; err != nil {
				reports[i] = []tools.Health{{Server: name, Error: err.Error()}}
			} else if got.Failure != nil {
				reports[i] = []tools.Health{{Server: name, Error: got.Failure.Message}}
			}
		})
	}
	probes.Wait()
	return slices.Concat(reports...), nil
}

func only(c *catalog.Catalog, server string) *catalog.Catalog {
	part := *c
	part.Servers = maps.Clone(c.Servers)
	maps.DeleteFunc(part.Servers, func(name string, _ *catalog.Server) bool { return name != server })
	return &part
}

// ServerHandler gives the handler of a server's own function.
func (f *Function) ServerHandler(pool *tools.Pool) func(context.Context, ServerEvent) (any, error) {
	return func(ctx context.Context, e ServerEvent) (any, error) {
		got, err := f.serve(ctx, pool, e)
		if failure, ok := errors.AsType[*tools.Error](err); ok {
			got.Failure = failure
		} else if err != nil {
			got.Failure = tools.Errorf(tools.NotSent, "%s: %v", f.Server, err)
		}
		f.Log.InfoContext(ctx, "served a request", "run", e.Run, "op", e.Op, "tool", e.Tool, "failed", err != nil)
		return answer(got, nil)
	}
}

// serve fails with a *tools.Error from the moment that the call may have been sent.
func (f *Function) serve(ctx context.Context, pool *tools.Pool, e ServerEvent) (got serverAnswer, err error) {
	limited := ctx
	if !e.Deadline.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, e.Deadline)
		defer cancel()
	}
	c, err := f.Catalogs.Get(limited, e.Catalog)
	if err != nil {
		return got, err
	}
	args, err := f.unpack(limited, f.Server, e.Args)
	reply, replyErr := f.unpack(limited, f.Server, e.Reply)
	if err = cmp.Or(err, replyErr, limited.Err()); err != nil {
		return got, err
	}
	req := tools.Request{Catalog: c, Env: f.Env, Server: f.Server, Tool: e.Tool, Profile: e.Profile, Run: e.Run}
	req.Args, _ = args.(map[string]any)
	if fields, ok := reply.(map[string]any); ok {
		req.Reply = &tools.Reply{State: value.Text(fields["state"]), Content: fields["content"]}
	}
	switch e.Op {
	case "probe":
		return serverAnswer{Health: pool.Probe(limited, only(c, f.Server), f.Env)}, nil
	case "ready":
		return got, pool.Ready(limited, req)
	case "call":
		value, err := pool.Call(limited, req)
		if err != nil {
			return got, err
		}
		if got.Value, err = f.pack(ctx, f.Server, value); err != nil {
			return got, tools.Errorf(tools.Garbled, "%s.%s answered, but its result could not be passed on: %v", f.Server, e.Tool, err)
		}
		return got, nil
	}
	return got, errors.New("the event's op is none of ready, call and probe")
}
