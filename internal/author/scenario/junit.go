package scenario

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/remit-pdp/remit/internal/value/diag"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr,omitempty"`
	Seconds  seconds `xml:"time,attr"`
}

type seconds float64

// MarshalText never uses an exponent, which readers of JUnit refuse.
func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`

	byName map[string]*junitSuite
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Seconds seconds       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newJUnitCase(name string, file *File, at diag.Position, took time.Duration) junitCase {
	return junitCase{Name: name, Class: file.Name, File: at.File, Line: at.Line, Seconds: seconds(took.Seconds())}
}

// JUnit returns the report as JUnit XML: a suite for each file, and an error for each problem.
func (r *Report) JUnit() ([]byte, error) {
	all := junitSuites{byName: map[string]*junitSuite{}}
	for _, result := range r.Results {
		c := newJUnitCase(result.Test.Name, result.File, result.Test.At, result.Duration)
		if f := result.Failure; f != nil {
			c.Failure = &junitMessage{
				Message: "expected " + f.Expected + ", actual " + f.Actual,
				Text:    strings.Join(each(f.Lines(), diag.Printable), "\n"),
			}
		}
		all.add(c)
	}
	for _, result := range r.Proofs {
		all.add(result.junit())
	}
	for _, p := range r.Problems {
		all.add(junitCase{Name: p.String(), Class: p.File, File: p.File, Line: p.Line, Error: &junitMessage{p.Message, p.Error()}})
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

// junit has a failure only for a broken promise. A proof that shows nothing either way is an error.
func (r ProofResult) junit() junitCase {
	c := newJUnitCase(r.Proof.Name, r.File, r.Proof.At, r.Duration)
	message := &junitMessage{Message: r.Message, Text: strings.Join(each(r.Lines(), diag.Printable), "\n")}
	switch r.Status {
	case Proved:
	case Skipped:
		c.Skipped = &junitMessage{Message: "the proofs were skipped"}
	case Broken:
		c.Failure = message
	default:
		c.Error = message
	}
	return c
}

func (s *junitSuites) add(c junitCase) {
	suite := s.byName[c.Class]
	if suite == nil {
		suite = &junitSuite{Name: c.Class}
		s.byName[c.Class] = suite
		s.Suites = append(s.Suites, suite)
	}
	suite.Cases = append(suite.Cases, c)
	suite.count(c)
	s.count(c)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	n.Seconds += c.Seconds
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
