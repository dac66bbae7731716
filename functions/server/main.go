// The server function makes the calls of one server that has an aws block.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"writ/shared/cloud"
	"writ/shared/cloud/wiring"
)

func main() {
	f := cloud.Load()
	lambda.Start(f.ServerHandler(wiring.Pool(f)))
}
