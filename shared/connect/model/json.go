package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"writ/shared/base/value"
)

// Repairs is how many times JSON sends a bad answer back.
const Repairs = 3

// JSON asks for a value that fits schema, and sends a bad answer back with its
// faults. With a nil schema it gives the reply's text. Usage counts every turn, failed ones too.
func JSON(ctx context.Context, m Model, req Request, schema map[string]any) (any, Usage, error) {
	if schema == nil {
		reply, err := m.Complete(ctx, req)
		if err != nil {
			return nil, reply.Usage, err
		}
		return strings.TrimSpace(reply.Text), reply.Usage, nil
	}
	var usage Usage
	compiled, err := value.CompileSchema(schema)
	if err != nil {
		return nil, usage, fmt.Errorf("the answer's schema is %w", err)
	}
	req.System = strings.TrimSpace(req.System + "\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n" + value.Text(schema))
	for turn := 0; ; turn++ {
		reply, err := m.Complete(ctx, req)
		if usage.Add(reply.Usage); err != nil {
			return nil, usage, err
		}
		value, err := extract(reply.Text, compiled)
		if err == nil {
			return value, usage, nil
		}
		if turn == Repairs {
			return nil, usage, fmt.Errorf("the model's answer did not fit the schema after %d repairs: %w", Repairs, err)
		}
		req.Messages = append(slices.Clip(req.Messages), Message{Assistant: true, Text: reply.Text},
			Message{Text: fmt.Sprintf("That answer cannot be used: %v\nSend the whole corrected JSON value, and nothing else.", err)})
	}
}

// extract finds the one value in text that fits. Two that differ are sent back rather than guessed between.
func extract(text string, schema *value.Schema) (any, error) {
	var found []any
	fault, longest := errors.New("it holds no complete JSON value"), 0
	for _, candidate := range candidates(text) {
		val, err := value.Decode([]byte(candidate))
		if err == nil {
			err = schema.Validate(val)
		}
		switch {
		case err != nil && len(candidate) > longest:
			fault, longest = err, len(candidate)
		case err == nil && len(found) > 0 && value.Text(found[0]) != value.Text(val):
			return nil, errors.New("it holds more than one JSON value")
		case err == nil:
			found = append(found, val)
		}
	}
	if len(found) == 0 {
		return nil, fault
	}
	return found[0], nil
}

// candidates gives the whole text if it is JSON, else the fenced blocks that are, else the objects and arrays in its prose.
func candidates(text string) (found []string) {
	if json.Valid([]byte(text)) {
		return []string{text}
	}
	for i, part := range strings.Split(text, "```") {
		if part = strings.TrimPrefix(part, "json"); i%2 == 1 && json.Valid([]byte(part)) {
			found = append(found, part)
		}
	}
	if found != nil {
		return found
	}
	for {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			return found
		}
		var raw json.RawMessage
		var syntax *json.SyntaxError
		switch err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&raw); {
		case err == nil:
			found, text = append(found, string(raw)), text[start+len(raw):]
		case errors.As(err, &syntax) && !strings.ContainsAny(text[start:start+int(syntax.Offset)], `"`):
			text = text[start+int(syntax.Offset):]
		default:
			// This was meant as JSON and is broken. A part of it must not pass for the answer.
			return []string{text[start:]}
		}
	}
}
