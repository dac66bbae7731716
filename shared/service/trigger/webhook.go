package trigger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"writ/shared/base/journal"
	"writ/shared/service/notify"
)

// Tolerance is how far a signed timestamp may be from now.
const Tolerance = 5 * time.Minute

// Delivery is a request to a playbook's webhook.
type Delivery struct {
	Playbook string
	Header   http.Header
	Body     []byte
}

// Verify checks a delivery's signature, by Standard Webhooks or by GitHub's
// scheme. The occurrence is made of signed parts only, so a replay has the same.
func (d Delivery) Verify(key string, now time.Time) (occurrence string, ok bool) {
	if signatures := d.Header.Get("Webhook-Signature"); signatures != "" {
		id, timestamp := d.Header.Get("Webhook-Id"), d.Header.Get("Webhook-Timestamp")
		seconds, err := strconv.ParseInt(timestamp, 10, 64)
		want := []byte(notify.Signature(key, id, timestamp, d.Body))
		signed := slices.ContainsFunc(strings.Fields(signatures), func(given string) bool { return hmac.Equal([]byte(given), want) })
		return "id " + id, signed && id != "" && err == nil && now.Sub(time.Unix(seconds, 0)).Abs() <= Tolerance
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(d.Body)
	return "body " + journal.Digest(d.Body), hmac.Equal([]byte(d.Header.Get("X-Hub-Signature-256")), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}

// IsPing reports whether GitHub is only trying out a webhook that has just been added.
func (d Delivery) IsPing() bool { return d.Header.Get("X-GitHub-Event") == "ping" }
