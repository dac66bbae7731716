package trigger

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
)

// allows reads a field of Scheduler's dialect, whose weekdays run from Sunday as 1.
func allows(t *testing.T, field string, n int) bool {
	number := func(text string) int {
		if i := slices.Index(strings.Fields("SUN MON TUE WED THU FRI SAT"), text); i >= 0 {
			return i + 1
		}
		n, err := strconv.Atoi(text)
		require.NoError(t, err, field)
		return n
	}
	return field == "*" || field == "?" || slices.ContainsFunc(strings.Split(field, ","), func(part string) bool {
		ends := strings.Split(part, "-")
		return number(ends[0]) <= n && n <= number(ends[len(ends)-1])
	})
}

// A schedule that the parser takes fires at the same times on AWS as in `writ serve`.
func FuzzCron(f *testing.F) {
	for _, cron := range []string{"* * * * *", "*/20 9-17 * * 1-5", "0 0 29 feb ?", "5 4 */10 * *", "0 12 ? * sun,6", "0 0 1-31 * *", "0 0 * * 0-6", "0 0 13 * 5"} {
		f.Add(cron, uint32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, cron string, from uint32) {
		quoted, _ := value.Encode(cron)
		triggers, faults := parse("triggers: [cron: " + string(quoted) + "]")
		if faults != "" {
			return
		}
		s, err := triggers[0].Schedule()
		require.NoError(t, err)
		fields := strings.Fields(strings.TrimSuffix(strings.TrimPrefix(s.EventBridge(), "cron("), ")"))
		require.Len(t, fields, 6)
		require.LessOrEqual(t, len(s.EventBridge()), 256)
		require.NotEqual(t, fields[2] == "?", fields[4] == "?", "exactly one of the day and the weekday is ?")

		// Up to 2095, since the library looks five years ahead and 2100 has no 29 February.
		after := time.Unix(int64(from%3_900_000_000), 0).UTC()
		want := after.Truncate(time.Minute).Add(time.Minute)
		for {
			require.Less(t, want.Year(), after.Year()+6, "%s never fires", s.EventBridge())
			if !allows(t, fields[2], want.Day()) || !allows(t, fields[3], int(want.Month())) || !allows(t, fields[4], int(want.Weekday())+1) {
				want = want.Truncate(24 * time.Hour).Add(24 * time.Hour)
			} else if !allows(t, fields[0], want.Minute()) || !allows(t, fields[1], want.Hour()) {
				want = want.Add(time.Minute)
			} else {
				break
			}
		}
		require.Equal(t, want.Unix(), s.Next(after).Unix(), s.EventBridge())
	})
}
