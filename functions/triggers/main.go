// The triggers function starts runs on schedules and events.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/triggers"
)

func main() { lambda.Start(triggers.Handler(backend.LoadDeployment())) }
