package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/engine/run"
	"writ/shared/service/api"
)

func TestTheProfilesOnOfferAreTheEnvironments(t *testing.T) {
	f := open(t, "local", map[string]string{
		"playbooks/p.yaml":                 "steps: [call: s.put]",
		"registry/environments/local.yaml": "servers: {s: {url: 'http://127.0.0.1:9', profiles: {canary: {url: 'http://127.0.0.1:9/canary'}}}}",
	})
	detail, err := f.Service.Playbook(owner, &api.PlaybookRequest{Name: "p"})
	require.NoError(t, err)
	assert.Equal(t, []string{"canary"}, detail.Profiles)
	library, err := f.Service.Library(owner, nil)
	require.NoError(t, err)
	profiles := map[string][]string{}
	for _, tool := range library.Tools {
		profiles[tool.Name] = tool.Profiles
	}
	assert.Equal(t, []string{"canary"}, profiles["s.put"])
}

func TestATokenOfNoLifeIsNotAnEndlessOne(t *testing.T) {
	req := &api.TokenRequest{}
	req.Body.Name, req.Body.Expires = "brief", "0s"
	_, err := open(t, "local", nil).Service.CreateToken(owner, req)
	assert.ErrorIs(t, err, run.ErrInvalid)
}
