package catalog

import (
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
)

var nonChatIDPattern = regexp.MustCompile(`(?i)guard|safety|embed|rerank|moderation|whisper|transcribe|realtime|` +
	`robotics|computer-use|deep-research|dall-e|nano-banana|` +
	`\b(tts|speech|audio|music|lyria|image|imagen|veo|sora|ocr|orpheus|davinci|babbage)\b`)

// IsNonChatID reports whether id names a model that cannot chat, for catalogs that do not state it.
func IsNonChatID(id string) bool { return nonChatIDPattern.MatchString(id) }

// ParseTristate parses a boolean that may be absent.
func ParseTristate(value gjson.Result) api.Tristate {
	switch value.Type {
	case gjson.True:
		return api.Yes
	case gjson.False:
		return api.No
	default:
		return api.Unknown
	}
}

// ArrayContains reports whether array has the string element. It is Unknown if array is absent or empty.
func ArrayContains(array gjson.Result, element string) api.Tristate {
	switch elements := array.Array(); {
	case !array.IsArray() || len(elements) == 0:
		return api.Unknown
	case slices.ContainsFunc(elements, func(candidate gjson.Result) bool { return candidate.Str == element }):
		return api.Yes
	}
	return api.No
}

// ParseTokenCount returns the first plausible token count at paths, or 0.
func ParseTokenCount(entry gjson.Result, paths ...string) int {
	for _, path := range paths {
		if count := entry.Get(path).Float(); count >= 1 && count <= math.MaxInt32 {
			return int(count)
		}
	}
	return 0
}

// ParseTime parses a date, an RFC 3339 timestamp or Unix seconds. It returns the zero time for any other value.
func ParseTime(value gjson.Result) time.Time {
	const maxUnixSeconds = 1 << 35 // This is in the year 3058. A later time may not encode as JSON.
	seconds := value.Num
	for _, layout := range [...]string{time.DateOnly, time.RFC3339} {
		if parsed, err := time.Parse(layout, value.Str); err == nil {
			seconds = float64(parsed.Unix())
		}
	}
	if seconds < 1 || seconds > maxUnixSeconds {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC()
}
