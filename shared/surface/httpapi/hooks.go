package httpapi

import (
	"context"
	"io"
	"net/http"

	"writ/shared/base/secret"
	"writ/shared/service/api"
	"writ/shared/service/trigger"
)

// Webhooks starts the runs of signed deliveries.
type Webhooks interface {
	FireWebhook(ctx context.Context, secrets secret.Source, d trigger.Delivery) (run string, err error)
}

// MaxDelivery is the size of the largest body that a webhook takes.
const MaxDelivery = 1 << 20

// Hooks serves POST /hooks/PLAYBOOK. The route is open, because a signature stands in for a caller.
func (s *Server) Hooks(hooks Webhooks, secrets secret.Source) {
	s.Open.HandleFunc("POST /hooks/{playbook}", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxDelivery))
		id := ""
		if err != nil {
			err = &api.Error{Status: http.StatusRequestEntityTooLarge, Message: "the body was cut short, or is larger than 1 MiB"}
		} else {
			id, err = hooks.FireWebhook(r.Context(), secrets, trigger.Delivery{Playbook: r.PathValue("playbook"), Header: r.Header, Body: body})
		}
		if err != nil {
			failure := s.failure(r.Context(), err)
			WriteJSON(w, failure.Status, failure)
			return
		}
		WriteJSON(w, http.StatusAccepted, map[string]string{"id": id})
	})
}
