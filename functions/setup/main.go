// The setup function publishes a new stack's first catalog and invites its admins.
package main

import (
	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-lambda-go/lambda"

	"writ/shared/cloud"
	"writ/shared/cloud/setup"
)

func main() { lambda.Start(cfn.LambdaWrap(setup.Handler(cloud.Load()))) }
