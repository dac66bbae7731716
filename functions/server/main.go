// The server function makes the calls of one server that has an aws block.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/wiring"
)

func main() {
	f := backend.Load()
	lambda.Start(f.ServerHandler(wiring.Pool(f)))
}
