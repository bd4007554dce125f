package document

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
)

// ValueReader converts the JSON value f. If f is invalid, it reports a problem to r.
type ValueReader[T any] = func(r *schema.Reader, f schema.Field) T

// ReadText reads a non-empty string.
func ReadText(_ *schema.Reader, f schema.Field) string { return f.ReadString() }

// ReadName reads a non-empty, single-line string without its surrounding whitespace.
func ReadName(_ *schema.Reader, f schema.Field) string { return f.ReadName() }

// ReadBool reads true or false.
func ReadBool(_ *schema.Reader, f schema.Field) bool { return f.ReadBool() }

// ReadID reads a name, or a number as it was written.
func ReadID(f schema.Field) string {
	if value := gjson.ParseBytes(f.Raw()); value.Type == gjson.Number {
		return value.Raw
	}
	return f.ReadName()
}

// ReadInt reads an integer from minValue to maxValue inclusive.
func ReadInt(r *schema.Reader, f schema.Field, minValue, maxValue int) int {
	problemCount := len(r.Problems)
	value := f.ReadCount()
	if len(r.Problems) == problemCount && (value < minValue || value > maxValue) {
		r.AddProblem("must be from %d to %d, not %d", minValue, maxValue, value)
	}
	return value
}

// ReadNonNegative reads a finite number that is at least 0.
func ReadNonNegative(r *schema.Reader, f schema.Field) float64 {
	value := f.ReadNumber()
	if value < 0 {
		r.AddProblem("must be 0 or more, not %v", value)
	}
	return value
}

// ReadNonNegativePointer reads a finite, non-negative number and returns a pointer to it, for an option whose absence
// differs from 0.
func ReadNonNegativePointer(r *schema.Reader, f schema.Field) *float64 {
	return new(ReadNonNegative(r, f))
}

// ReadDuration reads a positive duration of at most maxDuration.
func ReadDuration(r *schema.Reader, f schema.Field, maxDuration time.Duration) time.Duration {
	raw := f.Raw()
	duration, err := time.ParseDuration(gjson.ParseBytes(raw).Str)
	if err != nil || duration <= 0 || duration > maxDuration {
		r.AddProblem(`must be a duration such as "30s", up to %s, not %.60s`, maxDuration, raw)
	}
	return duration
}
