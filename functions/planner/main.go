// The planner function turns words into plans, and plans into executions.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/wiring"
	"writ/shared/planning/planner"
)

func main() {
	d := backend.LoadDeployment()
	lambda.Start(d.Planner(&planner.Planner{
		Env: d.Env, Catalogs: d.Catalogs, Models: wiring.Models(d.Function), Vectors: planner.Records{Store: d.Runs.Journal.Store}, Log: d.Log,
	}))
}
