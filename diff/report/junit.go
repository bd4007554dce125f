package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// TestStatus is the result of a JUnit test case.
type TestStatus int

// CI systems count TestFailed and TestErrored as failures.
const (
	TestPassed TestStatus = iota
	TestSkipped
	TestFailed
	TestErrored
)

// TestCase is one test of a JUnit report.
type TestCase struct {
	Class, Name string
	Status      TestStatus
	// FailureType is the type attribute of a failed or errored test.
	FailureType string
	// Lines is the test's output, and must not be empty. The first line is the message attribute.
	Lines []string
}

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes tests as one JUnit XML test suite.
func WriteJUnit(w io.Writer, tests []TestCase) error {
	suite := junitSuite{Name: "evalloop gate"}
	for _, test := range tests {
		suite.addCase(test)
	}

	encoded, err := xml.MarshalIndent(junitSuites{Suites: []junitSuite{suite}}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return err
}

func (s *junitSuite) addCase(test TestCase) {
	lines := make([]string, len(test.Lines))
	for i, line := range test.Lines {
		lines[i] = schema.EscapeControls(line)
	}
	outcome := &junitOutcome{Type: test.FailureType, Message: lines[0], Text: strings.Join(lines, "\n")}

	element := junitCase{Class: schema.EscapeControls(test.Class), Name: schema.EscapeControls(test.Name)}
	switch test.Status {
	case TestPassed:
		element.Output = outcome.Text
	case TestSkipped:
		element.Skipped = &junitOutcome{Message: outcome.Message}
		s.Skipped++
	case TestErrored:
		element.Error = outcome
		s.Errors++
	case TestFailed:
		element.Failure = outcome
		s.Failures++
	}
	s.Cases = append(s.Cases, element)
	s.Tests++
}
