package schema

import (
	"fmt"
	"strings"
)

// MaxProblems limits the length of Problems, so that a large file with one systematic error has a readable report.
const MaxProblems = 1000

// Problem is one validation error in an input.
type Problem struct {
	// Path locates the invalid value, as in "scores[3].n". It is empty for the whole input.
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Path == "" {
		return p.Message
	}
	return p.Path + ": " + p.Message
}

// Problems lists all validation errors in an input. Extract it from an error with errors.AsType.
type Problems []Problem

// Add records a problem at path. The path and the message may quote the input, so their controls are escaped.
func (ps *Problems) Add(path, format string, args ...any) {
	switch {
	case len(*ps) < MaxProblems:
		*ps = append(*ps, Problem{Path: EscapeControls(path), Message: EscapeControls(fmt.Sprintf(format, args...))})
	case len(*ps) == MaxProblems:
		*ps = append(*ps, Problem{Message: fmt.Sprintf("too many problems; only the first %d are listed", MaxProblems)})
	}
}

// Err returns ps as an error, or nil if ps is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

func (ps Problems) Error() string {
	if len(ps) == 1 {
		return ps[0].String()
	}

	var text strings.Builder
	fmt.Fprintf(&text, "%d problems:", len(ps))
	for _, problem := range ps {
		text.WriteString("\n  " + problem.String())
	}
	return text.String()
}
