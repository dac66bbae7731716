package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"writ/shared/service/api"
)

// keepAlive is the longest that a stream is silent. Until the first has been sent, an error still has its status.
var keepAlive = 5 * time.Second

// events is a stream of server-sent events that begins with its first write.
type events struct {
	w     http.ResponseWriter
	began bool
}

// write ignores errors: a client that has gone ends the request's context.
func (e *events) write(line string) {
	if !e.began {
		e.w.Header().Set("Content-Type", "text/event-stream")
		e.began = true
	}
	_, _ = fmt.Fprint(e.w, line, "\n\n")
	_ = http.NewResponseController(e.w).Flush()
}

func (e *events) send(v object) {
	text, _ := json.Marshal(v)
	e.write("data: " + string(text))
}

func (c *chat) stream(ctx context.Context, w http.ResponseWriter, chunk object, turn *api.Turn, withUsage bool) error {
	out, done, quiet := &events{w: w}, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(quiet)
		for ticks := time.Tick(keepAlive); ; {
			select {
			case <-ticks:
				out.write(": working")
			case <-done:
				return
			}
		}
	}()
	reply, err := func() (completion, error) {
		defer func() { close(done); <-quiet }()
		return c.reply(ctx, turn)
	}()
	if err != nil {
		if !out.began {
			return err
		}
		out.send(wireError(c.failure(ctx, err)))
		return nil
	}

	chunk["object"] = "chat.completion.chunk"
	delta := func(fields object, finish any) {
		chunk["choices"] = []object{{"index": 0, "delta": fields, "finish_reason": finish}}
		out.send(chunk)
	}
	delta(object{"role": "assistant", "content": ""}, nil)
	for _, paragraph := range strings.SplitAfter(reply.text, "\n\n") {
		delta(object{"content": paragraph}, nil)
	}
	delta(object{}, "stop")
	if withUsage {
		chunk["choices"], chunk["usage"] = []object{}, reply.usage
		out.send(chunk)
	}
	out.write("data: [DONE]")
	return nil
}
