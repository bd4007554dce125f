package console

import (
	"fmt"
	"strings"
)

// badge is a coloured status label. Class is a CSS class, or "" for grey.
type badge struct{ Text, Class string }

// newBadge accepts any string type, such as a verdict, a run status or a breaker state.
func newBadge(status any) badge {
	name := fmt.Sprint(status)
	return badge{Text: strings.ReplaceAll(name, "_", " "), Class: getStatusClass(name)}
}

// getStatusClass maps a status value of the services' APIs to its CSS class.
func getStatusClass(status string) string {
	switch status {
	case "pass", "passed", "succeeded", "closed", "better", "fixed", "holding", "delivered":
		return "success"
	case "regressed", "fail", "failed", "open", "worse", "broke", "blocked", "refused", "abandoned":
		return "danger"
	case "overridden", "overlapped", "missing", "inconclusive", "not_comparable", "override", "rollback", "flaky",
		"probing", "resting":
		return "warning"
	case "running", "first":
		return "info"
	}
	return ""
}
