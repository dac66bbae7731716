// The reconciler function repairs runs, delivers notices and tidies up.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"writ/shared/cloud"
	"writ/shared/notify"
	"writ/shared/notify/aws"
)

func main() {
	d := cloud.LoadDeployment()
	lambda.Start(d.Reconciler(&notify.Outbox{Runs: d.Runs, Secrets: d.Secrets, AWS: aws.Send}))
}
