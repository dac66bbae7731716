package main

import (
	"context"
	"os"

	"writ/shared/api"
	"writ/shared/client"
)

// connect reaches the deployment that --env names.
func connect(_ context.Context, a *app) (api.Service, error) {
	address, token := os.Getenv("WRIT_URL"), os.Getenv("WRIT_TOKEN")
	if address == "" || token == "" {
		return nil, refusef("to reach %s, set WRIT_URL and WRIT_TOKEN", a.env)
	}
	return client.WithToken(address, token), nil
}
