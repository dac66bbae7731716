// The triggers function starts runs on schedules and events.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"writ/shared/cloud"
	"writ/shared/cloud/triggers"
)

func main() { lambda.Start(triggers.Handler(cloud.LoadDeployment())) }
