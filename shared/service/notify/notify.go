// Package notify delivers the notices in a deployment's outbox, at least once
// each. A notice is leased before it is sent and deleted after, so several
// processes can deliver at once and a crash only delays it.
package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"writ/shared/base/journal"
	"writ/shared/base/secret"
	"writ/shared/base/value"
	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
)

// Outbox delivers notices.
type Outbox struct {
	Runs    *run.Runs
	Secrets *secret.Vault
	// AWS sends to SNS and EventBridge.
	AWS func(ctx context.Context, to catalog.Notify, n run.Notice) error
}

const (
	sendTime     = 10 * time.Second
	longestPause = 15 * time.Minute
	// lifetime is how long a receiver may be down before a notice is dropped.
	lifetime = 7 * 24 * time.Hour
)

// Deliver sends the notices that are due. One that fails is logged and tried again later.
func (o *Outbox) Deliver(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(8)
	err := journal.Each(ctx, o.Runs.Journal.Store, journal.Query{Table: run.NoticeTable}, func(r journal.Record, d run.PendingNotice) error {
		if !d.Due.After(o.Runs.Clock.Now()) {
			group.Go(func() error { return o.deliver(ctx, r, d) })
		}
		return ctx.Err()
	})
	return errors.Join(err, group.Wait())
}

func (o *Outbox) deliver(ctx context.Context, r journal.Record, d run.PendingNotice) error {
	store, now := o.Runs.Journal.Store, o.Runs.Clock.Now()
	d.Due, d.Attempts = now.Add(min(longestPause, 3*sendTime/2<<min(d.Attempts, 10))), d.Attempts+1
	if err := journal.Apply(ctx, store, journal.Put(run.NoticeTable, r.Key, d).If(r.Value)); err != nil {
		if errors.Is(err, journal.ErrConflict) {
			return nil
		}
		return err
	}
	sendCtx, cancel := context.WithTimeout(ctx, sendTime)
	defer cancel()
	d.Notice.Text = value.Printable(o.Secrets.Scrub(d.Notice.Text))
	if err := o.send(sendCtx, d.To, d.Notice); err != nil {
		dropped := now.Sub(d.Notice.At) > lifetime
		o.Runs.Log.Warn("a notice was not delivered", "run", d.Notice.Run, "attempts", d.Attempts, "dropped", dropped, "error", err)
		if !dropped {
			return nil
		}
	}
	return journal.Apply(ctx, store, journal.Delete(run.NoticeTable, r.Key))
}

func (o *Outbox) send(ctx context.Context, to catalog.Notify, n run.Notice) error {
	switch {
	case to.Slack != nil:
		return o.post(ctx, *to.Slack, nil, n, slackMessage(n))
	case to.Webhook != nil:
		return o.post(ctx, *to.Webhook, to.SigningKey, n, n)
	case o.AWS == nil:
		return errors.New("this process cannot reach SNS or EventBridge")
	}
	return o.AWS(ctx, to, n)
}

// Headline says what a notice is about, in a line.
func Headline(n run.Notice) string {
	what := map[string]string{
		run.NoticeWaiting: "is waiting", run.NoticeFailed: "did not succeed",
		run.NoticeUnknown: "has an unknown outcome", run.NoticeBreakGlass: "broke the glass",
	}[n.Event]
	return value.Printable(fmt.Sprintf("%s %s in %s (requested by %s)", n.Playbook, what, n.Env, n.Requester))
}

// slackMessage keeps every word that came from a run out of Slack's markup.
func slackMessage(n run.Notice) map[string]any {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	text := fmt.Sprintf("%s\n%s\n%s\n%s show %s", escape(Headline(n)), escape(n.Text), escape(n.Link), catalog.CLI(n.Env), n.Run)
	return map[string]any{"text": text, "mrkdwn": false, "unfurl_links": false}
}

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// post signs as the Standard Webhooks specification says, given a key.
func (o *Outbox) post(ctx context.Context, address catalog.Text, key *catalog.Text, n run.Notice, message any) error {
	target, err := o.Secrets.Resolve(ctx, address.Value, address.Secret)
	if err != nil {
		return err
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return errors.New("the receiver's address is not a URL")
	}
	req.Header.Set("Content-Type", "application/json")
	if key != nil {
		signingKey, err := o.Secrets.Resolve(ctx, key.Value, key.Secret)
		if err != nil {
			return err
		}
		timestamp := strconv.FormatInt(o.Runs.Clock.Now().Unix(), 10)
		req.Header.Set("Webhook-Id", n.ID)
		req.Header.Set("Webhook-Timestamp", timestamp)
		req.Header.Set("Webhook-Signature", Signature(signingKey, n.ID, timestamp, body))
	}
	resp, err := client.Do(req)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		// The URL itself is often the credential.
		return fmt.Errorf("%s: %w", req.URL.Host, failed.Err)
	} else if err != nil {
		return err
	}
	if err := resp.Body.Close(); err != nil || resp.StatusCode/100 == 2 {
		return err
	}
	return fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
}

// Signature signs a webhook. A key that starts with whsec_ is in base64.
func Signature(key, id, timestamp string, body []byte) string {
	raw := []byte(key)
	if encoded, ok := strings.CutPrefix(key, "whsec_"); ok {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			raw = decoded
		}
	}
	mac := hmac.New(sha256.New, raw)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
