package main

import (
	"context"
	"time"

	"writ/shared/chat"
)

// chatPatience is how long a chat reply waits for its run.
const chatPatience = time.Minute

func init() {
	mounts = append(mounts, func(_ context.Context, s *served) error {
		chat.Mount(s.server, s.Service, chatPatience, s.log)
		return nil
	})
}
