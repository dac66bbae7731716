// The reconciler function repairs runs, delivers notices and tidies up.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	backend "writ/shared/backend/aws"
	"writ/shared/service/notify"
	"writ/shared/service/notify/aws"
)

func main() {
	d := backend.LoadDeployment()
	lambda.Start(d.Reconciler(&notify.Outbox{Runs: d.Runs, Secrets: d.Secrets, AWS: aws.Send}))
}
