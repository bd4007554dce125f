package diff

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Amount is a number, such as 0.02 or 3, or a percentage, such as "2%".
type Amount struct {
	Number  float64
	Percent bool
}

func (a Amount) String() string {
	text := strconv.FormatFloat(a.Number, 'g', -1, 64)
	if a.Percent {
		return text + "%"
	}
	return text
}

// UnmarshalText parses a finite number with an optional "%" suffix.
func (a *Amount) UnmarshalText(text []byte) error {
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return fmt.Errorf("%.60q is neither a number nor a percentage such as 2%%", text)
	}
	*a = Amount{Number: number, Percent: isPercent}
	return nil
}

// UnmarshalJSON accepts a number or a string. null leaves a unchanged.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return a.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// MarshalJSON encodes a percentage as a string, and any other amount as a number.
func (a Amount) MarshalJSON() ([]byte, error) {
	if a.Percent {
		return json.Marshal(a.String())
	}
	return json.Marshal(a.Number)
}

func (a Amount) toFraction() float64 {
	if a.Percent {
		return a.Number / 100
	}
	return a.Number
}

// toCount returns the percentage of total, rounded down, or else the number, capped at total.
func (a Amount) toCount(total int) int {
	if a.Percent {
		return int(a.Number * float64(total) / 100)
	}
	return int(min(a.Number, float64(total)))
}
