// Command barelambda is the floor for a function's start: it links the SDK and mcp-go, and does nothing with them.
package main

import (
	"context"
	"log"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/mark3labs/mcp-go/client"
)

func main() {
	sdk, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	db := dynamodb.NewFromConfig(sdk)
	lambda.Start(func(url string) (string, error) {
		_, err := client.NewStreamableHttpClient(url)
		return db.Options().Region, err
	})
}
