package login

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"writ/shared/backend/aws/stack"
)

// StackURL asks CloudFormation, with the ambient AWS credentials, where an environment is served.
func StackURL(ctx context.Context, env string) (string, error) {
	ambient, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return "", err
	}
	name := stack.Config{Env: env}.Name()
	out, err := cloudformation.NewFromConfig(ambient).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return "", fmt.Errorf("the stack %s cannot be read, so give its URL: %w", name, plain(err))
	}
	for _, found := range out.Stacks {
		for _, output := range found.Outputs {
			if aws.ToString(output.OutputKey) == "URL" {
				return aws.ToString(output.OutputValue), nil
			}
		}
	}
	return "", fmt.Errorf("the stack %s has no URL yet", name)
}
