package tools

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"writ/shared/lang/catalog"
)

func TestRestartsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &slot{endpoint: catalog.Endpoint{Command: []string{"x"}}}
		var pauses []float64
		for range 10 {
			s.failed(errors.New("no licence"))
			pauses = append(pauses, s.pause().Seconds())
		}
		assert.Equal(t, []float64{0, 0.25, 0.5, 1, 2, 4, 8, 16, 30, 30}, pauses)
		_, err := s.acquire(t.Context())
		assert.ErrorContains(t, err, "next started in 30s: no licence")
		assert.Equal(t, 30*time.Second, notSent(err).RetryAfter)
	})
}
