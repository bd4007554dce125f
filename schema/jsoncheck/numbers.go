package jsoncheck

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxDigits limits the length and the exponent of a number. The validator uses exact rational arithmetic, which is
// slow on larger numbers and panics on the largest.
const maxDigits = 1000

var errOversizedNumber = fmt.Errorf("contains a number whose length or exponent exceeds %d", maxDigits)

func containsOversizedNumber(value any) bool {
	switch value := value.(type) {
	case json.Number:
		_, exponentText, _ := strings.Cut(strings.ToLower(string(value)), "e")
		exponent, _ := strconv.Atoi(exponentText) // On overflow, Atoi returns the nearest int.
		return len(value) > maxDigits || exponent > maxDigits || exponent < -maxDigits
	case []any:
		return slices.ContainsFunc(value, containsOversizedNumber)
	case map[string]any:
		for _, member := range value {
			if containsOversizedNumber(member) {
				return true
			}
		}
	}
	return false
}
