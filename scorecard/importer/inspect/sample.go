package inspect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard/importer/builder"
)

// sample is one epoch of one Inspect sample, or its summary.
type sample struct {
	id, epoch, input, choices, target, scores, failure, usage, events gjson.Result
}

func (s *sample) findField(key string) *gjson.Result {
	switch key {
	case "id":
		return &s.id
	case "epoch":
		return &s.epoch
	case "input":
		return &s.input
	case "choices":
		return &s.choices
	case "target":
		return &s.target
	case "scores":
		return &s.scores
	case "error":
		return &s.failure
	case "model_usage":
		return &s.usage
	case "events":
		return &s.events
	}
	return nil
}

// hasNoTokenUsage reports whether the sample's usage object is empty. That is necessary, but not sufficient, for a
// cached sample.
func (s *sample) hasNoTokenUsage() bool { return s.usage.Raw == "{}" }

// isCached reports whether the sample has model calls, and the cache served all of them.
func (s *sample) isCached() bool {
	if !s.hasNoTokenUsage() {
		return false
	}
	calls := s.events.Get(`#(event=="model")#`).Array()
	isCacheMiss := func(call gjson.Result) bool { return call.Get("cache").Str != "read" }
	return len(calls) > 0 && !slices.ContainsFunc(calls, isCacheMiss)
}

// computeDigest returns the digest of the sample's case content. It excludes message ids and the order of shuffled
// choices, which differ between runs.
func (s *sample) computeDigest() string {
	input := s.input.Raw
	if s.input.IsArray() {
		input = s.input.Get("#.[role,content]").Raw
	}

	var choices, targets []string
	for _, choice := range s.choices.Array() {
		choices = append(choices, builder.QuoteJSON(choice.String()))
	}
	for _, target := range s.target.Array() {
		if letter := target.Str; len(letter) == 1 && letter[0] >= 'A' && int(letter[0]-'A') < len(choices) {
			targets = append(targets, choices[letter[0]-'A'])
		} else {
			targets = append(targets, builder.QuoteJSON(target.String()))
		}
	}
	slices.Sort(choices)
	slices.Sort(targets)
	return builder.ComputeDigest(
		builder.CanonicalizeJSON(input), "["+strings.Join(choices, ",")+"]", "["+strings.Join(targets, ",")+"]")
}

// gradeValues are the numbers that Inspect assigns to grades.
var gradeValues = map[string]float64{"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}

// parseScoreValue converts a scalar score to a number. isGrade is set for a boolean and for a key of gradeValues.
func parseScoreValue(value gjson.Result) (number float64, isGrade, ok bool) {
	switch {
	case value.IsBool():
		return value.Float(), true, true
	case value.Type != gjson.String:
		return value.Num, false, value.Type == gjson.Number
	}

	if number, found := gradeValues[value.Str]; found {
		return number, true, true
	}
	if number, found := gradeValues[strings.ToLower(value.Str)]; found {
		return number, true, true
	}
	number, err := strconv.ParseFloat(value.Str, 64)
	return number, false, err == nil
}
