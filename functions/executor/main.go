// The executor function answers the Task states of every run's machine.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"writ/shared/cloud"
	"writ/shared/cloud/wiring"
)

func main() {
	d := cloud.LoadDeployment()
	lambda.Start(d.Executor(wiring.Pool(d.Function), wiring.Models(d.Function)))
}
