// The executor function answers the Task states of every run's machine.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/wiring"
)

func main() {
	d := backend.LoadDeployment()
	lambda.Start(d.Executor(wiring.Pool(d.Function), wiring.Models(d.Function)))
}
