package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/journal"
	"writ/shared/engine/run"
	"writ/shared/service/api"
)

func TestVerifyMeetsEachRunOnceOverItsPages(t *testing.T) {
	f := open(t, "local", nil)
	const deleted = 4500
	for range deleted {
		require.NoError(t, f.Runs.Journal.Anchors.Add(t.Context(), journal.Anchor{Run: run.ID(), Key: "#start"}))
	}
	for _, interrupted := range []bool{false, true} {
		met, pages := map[string]int{}, 0
		for req := (&api.VerifyRequest{}); pages == 0 || req.After != ""; pages++ {
			page, err := f.Service.Verify(owner, req)
			require.NoError(t, err)
			for _, proof := range page.Faulty {
				met[proof.Run]++
				require.Equal(t, 1, met[proof.Run])
			}
			if req.After = page.Next; interrupted {
				_, err = f.Service.Verify(owner, &api.VerifyRequest{})
				require.NoError(t, err)
			}
		}
		assert.Equal(t, []int{deleted, 3}, []int{len(met), pages})
	}
}
