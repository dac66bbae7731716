package trigger

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Grace is how late an occurrence may start. After that it has been missed.
const Grace = 15 * time.Minute

// Schedule is a cron trigger's times.
type Schedule struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

// Schedule reads a cron trigger.
func (t Trigger) Schedule() (*Schedule, error) {
	parsed, err := cron.ParseStandard(t.Cron)
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("%s: %q is no schedule: %w", t.Pos, t.Cron, err)
	}
	zone, err := time.LoadLocation(t.TimeZone)
	return &Schedule{spec, zone}, err
}

// Next gives the first time after another, in the schedule's zone, or zero if
// there is none. As in EventBridge Scheduler, a time that a clock change skips
// does not fire, and one that it repeats fires once.
func (s *Schedule) Next(after time.Time) time.Time {
	// The library goes through readings of the clock as if they were UTC, where none is skipped or repeated.
	for reading := s.spec.Next(s.reading(after)); !reading.IsZero(); reading = s.spec.Next(reading) {
		for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
			_, offset := reading.Add(near).In(s.zone).Zone()
			if t := reading.Add(-time.Duration(offset) * time.Second); s.reading(t).Equal(reading) {
				if t.After(after) {
					return t.In(s.zone)
				}
				break
			}
		}
	}
	return time.Time{}
}

func (s *Schedule) reading(t time.Time) time.Time {
	_, offset := t.In(s.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// EventBridge gives the schedule in EventBridge Scheduler's dialect, to be used with the trigger's TimeZone.
func (s *Schedule) EventBridge() string {
	day, weekday := field(s.spec.Dom, 1, 31, strconv.Itoa), field(s.spec.Dow, 0, 6, func(n int) string {
		return strings.ToUpper(time.Weekday(n).String()[:3])
	})
	// The parser has refused a schedule that restricts both.
	if weekday == "*" {
		weekday = "?"
	} else {
		day = "?"
	}
	return fmt.Sprintf("cron(%s %s %s %s %s *)",
		field(s.spec.Minute, 0, 59, strconv.Itoa), field(s.spec.Hour, 0, 23, strconv.Itoa), day, field(s.spec.Month, 1, 12, strconv.Itoa), weekday)
}

// field writes a set as lists and ranges, which mean the same in every dialect.
func field(set uint64, least, most int, name func(int) string) string {
	var parts []string
	for from := least; from <= most; from++ {
		if set&(1<<from) == 0 {
			continue
		}
		to := from
		for to < most && set&(1<<(to+1)) != 0 {
			to++
		}
		switch {
		case from == least && to == most:
			return "*"
		case from == to:
			parts = append(parts, name(from))
		default:
			parts = append(parts, name(from)+"-"+name(to))
		}
		from = to
	}
	return strings.Join(parts, ",")
}
