package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"writ/shared/engine/run"
)

func TestSlackGivesACommandThatReachesTheRun(t *testing.T) {
	for env, want := range map[string]string{"local": "\nwrit show 7k2m", "prod": "\nwrit --env prod show 7k2m"} {
		assert.Contains(t, slackMessage(run.Notice{Env: env, Run: "7k2m"})["text"], want)
	}
}
