// Package bedrock reaches models on Amazon Bedrock. It sets no sampling
// parameters, forces no tool and asks for no structured output, because current
// models differ in which of those they accept.
package bedrock

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"golang.org/x/sync/errgroup"

	"writ/shared/connect/model"
	"writ/shared/lang/catalog"
)

// Cached input is counted at these multiples of the input price.
const cacheWrite, cacheRead = 1.25, 0.1

// Client is a model.Model and a model.Embedder. The SDK retries throttled requests.
type Client struct {
	api   *bedrockruntime.Client
	entry catalog.Model
	// uncached is set once the model has refused a cache point.
	uncached atomic.Bool
}

// New uses the ambient AWS credentials, and the ambient region unless the entry names one.
func New(ctx context.Context, entry catalog.Model) (*Client, error) {
	ambient, err := config.LoadDefaultConfig(ctx, config.WithRegion(entry.Region))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if ambient.Region == "" {
		return nil, fmt.Errorf("model %s has no region: give it one, or set AWS_REGION", entry.ID)
	}
	return &Client{entry: entry, api: bedrockruntime.NewFromConfig(ambient, func(o *bedrockruntime.Options) {
		if entry.URL != "" {
			o.BaseEndpoint = &entry.URL
		}
	})}, nil
}

// Complete calls Converse.
func (c *Client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	cache := !c.uncached.Load()
	out, err := c.api.Converse(ctx, c.input(req, cache))
	if err != nil && cache && strings.Contains(strings.ToLower(err.Error()), "cach") {
		// No API says beforehand which models can cache.
		out, err = c.api.Converse(ctx, c.input(req, false))
		c.uncached.Store(err == nil)
	}
	if err != nil {
		return model.Reply{}, fmt.Errorf("model %s: %w", c.entry.ID, err)
	}
	reply := model.Reply{Usage: c.usage(out.Usage)}
	if out.StopReason != types.StopReasonEndTurn {
		return reply, fmt.Errorf("model %s stopped before the end of its answer: %s", c.entry.ID, out.StopReason)
	}
	if message, ok := out.Output.(*types.ConverseOutputMemberMessage); ok {
		for _, block := range message.Value.Content {
			if text, ok := block.(*types.ContentBlockMemberText); ok {
				reply.Text += text.Value
			}
		}
	}
	if strings.TrimSpace(reply.Text) == "" {
		return reply, fmt.Errorf("model %s gave an empty answer", c.entry.ID)
	}
	return reply, nil
}

func (c *Client) input(req model.Request, cache bool) *bedrockruntime.ConverseInput {
	in := &bedrockruntime.ConverseInput{ModelId: &c.entry.ID, InferenceConfig: &types.InferenceConfiguration{
		MaxTokens: new(int32(min(cmp.Or(req.MaxTokens, model.DefaultMaxTokens), math.MaxInt32))),
	}}
	if req.System != "" {
		in.System = []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: req.System}}
		if cache {
			in.System = append(in.System, &types.SystemContentBlockMemberCachePoint{Value: types.CachePointBlock{Type: types.CachePointTypeDefault}})
		}
	}
	// Converse refuses blank text, and two turns in a row by one side.
	for _, message := range req.Messages {
		if strings.TrimSpace(message.Text) == "" {
			continue
		}
		role := types.ConversationRoleUser
		if message.Assistant {
			role = types.ConversationRoleAssistant
		}
		if len(in.Messages) == 0 || in.Messages[len(in.Messages)-1].Role != role {
			in.Messages = append(in.Messages, types.Message{Role: role})
		}
		last := &in.Messages[len(in.Messages)-1]
		last.Content = append(last.Content, &types.ContentBlockMemberText{Value: message.Text})
	}
	return in
}

func (c *Client) usage(used *types.TokenUsage) model.Usage {
	if used == nil {
		return model.Usage{}
	}
	count := func(n *int32) float64 { return float64(aws.ToInt32(n)) }
	fresh, written, read, output := count(used.InputTokens), count(used.CacheWriteInputTokens), count(used.CacheReadInputTokens), count(used.OutputTokens)
	return model.Usage{
		InputTokens: int64(fresh + written + read), OutputTokens: int64(output),
		Cost: ((fresh+written*cacheWrite+read*cacheRead)*c.entry.InputPrice + output*c.entry.OutputPrice) / 1e6,
	}
}

// Embed calls InvokeModel in the format of Titan's text embeddings, which take one text a request.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, text := range texts {
		group.Go(func() error {
			body, _ := json.Marshal(map[string]string{"inputText": text})
			out, err := c.api.InvokeModel(ctx, &bedrockruntime.InvokeModelInput{ModelId: &c.entry.ID, Body: body, ContentType: new("application/json")})
			if err != nil {
				return err
			}
			var answer struct{ Embedding []float32 }
			if err := json.Unmarshal(out.Body, &answer); err != nil {
				return err
			}
			vectors[i] = answer.Embedding
			return model.Normalize(vectors[i])
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("model %s: %w", c.entry.ID, err)
	}
	return vectors, nil
}
