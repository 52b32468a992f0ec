package export

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

type testSuite struct {
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Cases    []testCase `xml:"testcase"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Seconds string   `xml:"time,attr,omitempty"`
	Failure *outcome `xml:"failure"`
	Error   *outcome `xml:"error"`
	Skipped *outcome `xml:"skipped"`
}

type outcome struct {
	Message string `xml:"message,attr"`
	Command string `xml:",chardata"`
}

// JUnit writes a test for each case, whose time is the case's median, and a
// test in error for each failed launch.
func JUnit(w io.Writer, runs []report.Run) error {
	all, failures := cases.Group(runs)
	var tests []testCase
	for _, c := range cases.Latest(cases.Lines(all)) {
		tests = append(tests, testCase{Name: c.ID, Seconds: seconds(c.Each(cases.Time).Median())})
	}
	for _, r := range failures {
		tests = append(tests, testCase{Name: cases.Name(&r), Error: newOutcome(r.Failure(), r.Repeat())})
	}
	return writeSuite(w, "shufflebench", tests)
}

// ComparisonJUnit writes a test for each case of a comparison. A regression is
// a failure, a failed launch an error, and a case with no verdict is skipped.
func ComparisonJUnit(w io.Writer, c *gate.Comparison) error {
	var tests []testCase
	for _, one := range c.Cases {
		test := testCase{Name: one.Name}
		if len(one.Metrics) > 0 {
			test.Seconds = seconds(one.Metrics[0].New)
		}
		switch o := newOutcome(string(one.Verdict)+": "+one.Reason, one.Command); one.Verdict {
		case gate.Unchanged, gate.Improved:
		case gate.Regressed:
			test.Failure = o
		case gate.Failed:
			test.Error = o
		default:
			test.Skipped = o
		}
		tests = append(tests, test)
	}
	return writeSuite(w, "shufflebench.compare", tests)
}

func newOutcome(message string, command []string) *outcome {
	return &outcome{Message: escape.Line(message), Command: escape.Shell(command)}
}

func seconds(ns float64) string { return fmt.Sprintf("%.9f", ns/1e9) }

// writeSuite numbers repeated names, since CI systems keep one test of a name.
func writeSuite(w io.Writer, name string, tests []testCase) error {
	suite := testSuite{Name: name, Tests: len(tests), Cases: tests}
	seen := map[string]int{}
	for i := range tests {
		test := &tests[i]
		test.Class, test.Name = name, identifier(test.Name)
		if seen[test.Name]++; seen[test.Name] > 1 {
			test.Name += fmt.Sprintf(" (%d)", seen[test.Name]) // no identifier has a space
		}
		switch {
		case test.Failure != nil:
			suite.Failures++
		case test.Error != nil:
			suite.Errors++
		case test.Skipped != nil:
			suite.Skipped++
		}
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name  `xml:"testsuites"`
		Suite   testSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}
