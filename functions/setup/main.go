// The setup function publishes a new stack's first catalog and invites its admins.
package main

import (
	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/setup"
)

func main() { lambda.Start(cfn.LambdaWrap(setup.Handler(backend.Load()))) }
