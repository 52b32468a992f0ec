package main

import (
	"io"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/gate"
)

// defineFormat defines the --format of compare and gate.
func defineFormat(f *cli.Flags, format *string) {
	*format = "text"
	f.Choice(format, "format", "",
		"`FORM` of the output: text, markdown, compact (Markdown for a pull-request comment), junit or json",
		"text", "markdown", "compact", "junit", "json")
}

func printVerdict(w io.Writer, c *gate.Comparison, format string) error {
	if format == "junit" {
		return export.ComparisonJUnit(w, c)
	}
	return c.Print(w, gate.PrintOptions{
		Markdown: format != "text", Compact: format == "compact", JSON: format == "json",
	})
}

// conclude prints a verdict, and returns an error with its status unless it passed.
func conclude(w io.Writer, c *gate.Comparison, format string) error {
	err := cli.UnlessClosed(printVerdict(w, c, format))
	if status := c.ExitStatus(); err == nil && status != exit.Done {
		return exit.Errorf(status, "%s", strings.ToLower(c.Outcome()))
	}
	return err
}
