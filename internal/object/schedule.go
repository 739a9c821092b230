package object

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a container or a small server may have no zone files

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// ScheduleOf returns when a CronJob runs. Without a time zone that is in UTC, whatever the machine's own.
func ScheduleOf(job *batchv1.CronJob) (cron.Schedule, error) {
	zone, err := parseZone(ptr.Deref(job.Spec.TimeZone, "UTC"))
	if err != nil {
		return nil, fmt.Errorf("spec.timeZone: %q %w", *job.Spec.TimeZone, err)
	}
	parsed, err := parseSchedule(job.Spec.Schedule)
	if err != nil {
		return nil, fmt.Errorf("spec.schedule: %q %w", job.Spec.Schedule, err)
	}
	if byCalendar, ok := parsed.(*cron.SpecSchedule); ok {
		byCalendar.Location = zone
	}
	return parsed, nil
}

// LastAndNext returns the last time of a schedule that is after from and not after now, and the first after now. Either may be zero.
func LastAndNext(schedule cron.Schedule, from, now time.Time) (last, next time.Time) {
	if from.After(now) { // the clock was set back, and no run is made twice
		return last, schedule.Next(from)
	}
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok { // it counts from the last run
		passed := now.Sub(from).Truncate(every.Delay)
		if passed > 0 {
			last = from.Add(passed)
		}
		return last, from.Add(passed).Add(every.Delay)
	}
	// The library only looks ahead. Looking from ever further back spares a walk through every run of a long outage.
	for back := time.Minute; ; back *= 2 {
		start := now.Add(-min(back, now.Sub(from)))
		for next = schedule.Next(start); !next.IsZero() && !next.After(now); next = schedule.Next(next) {
			last = next
		}
		if !last.IsZero() || back >= now.Sub(from) {
			return last, next
		}
	}
}

func parseSchedule(text string) (cron.Schedule, error) {
	if strings.Contains(text, "TZ=") { // which can also make the library panic
		return nil, errors.New("names a time zone; use spec.timeZone")
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf(`is not a schedule such as "*/5 * * * *" or "@daily" (%w); give minute, hour, day of month, month and day of week`, err)
	}
	return parsed, nil
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || strings.EqualFold(name, "Local") {
		return nil, errors.New(`is not a time zone; use a name such as "Europe/Paris" or "Etc/UTC"`)
	}
	return zone, nil
}

// parsing turns a parser into a rule for report.name.
func parsing[T any](parse func(string) (T, error)) nameRule {
	return func(text string) string {
		_, err := parse(text)
		if err != nil {
			return err.Error()
		}
		return ""
	}
}
