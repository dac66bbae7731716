package playtest

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Suite   string     `xml:"classname,attr"`
	File    string     `xml:"file,attr"`
	Line    int        `xml:"line,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit gives the report as JUnit XML, with a suite for each file.
func (r *Report) JUnit() ([]byte, error) {
	var suites []*junitSuite
	for i, t := range r.Tests {
		if i == 0 || t.File != r.Tests[i-1].File {
			suites = append(suites, &junitSuite{Name: t.Suite})
		}
		suite, c := suites[len(suites)-1], junitCase{Name: t.Name, Suite: t.Suite, File: t.File, Line: t.Line, Time: fmt.Sprintf("%.3f", t.Seconds)}
		switch suite.Tests++; t.Status {
		case Failed:
			var lines []string
			for _, f := range t.Failures {
				lines = append(lines, f.String())
			}
			c.Failure = &junitNote{t.Failures[0].Message, strings.Join(lines, "\n")}
			suite.Failures++
		case Skipped:
			c.Skipped = &junitNote{Message: "it needs a model"}
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []*junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{len(r.Tests), r.Failed, r.Skipped}, Suites: suites}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
