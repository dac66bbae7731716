package aws

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"writ/shared/service/api"
)

// reply is one function's answer to another. A refusal travels inside it, so
// that it keeps its kind and does not count as a failure of the function.
type reply[T any] struct {
	Result T          `json:"result"`
	Error  *api.Error `json:"error,omitempty"`
}

func answer(result any, err error) (any, error) {
	if err == nil {
		return reply[any]{Result: result}, nil
	}
	if refusal := api.ErrorOf(err); refusal.Unwrap() != nil {
		return reply[any]{Error: refusal}, nil
	}
	return nil, err
}

// call invokes a function and waits for its reply.
func call[T any](ctx context.Context, f *Function, function string, event any, options ...func(*lambda.Options)) (result T, err error) {
	payload, err := json.Marshal(event)
	if err != nil {
		return result, err
	}
	out, err := f.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: &function, Payload: payload}, options...)
	if err != nil {
		return result, fmt.Errorf("invoking %s: %w", function, err)
	}
	var got struct {
		reply[T]
		Crash string `json:"errorMessage"`
	}
	switch err := json.Unmarshal(out.Payload, &got); {
	case out.FunctionError != nil:
		return result, fmt.Errorf("%s failed: %s", function, got.Crash)
	case err != nil:
		return result, fmt.Errorf("reading the answer of %s: %w", function, err)
	case got.Error != nil:
		return result, got.Error
	}
	return got.Result, nil
}
