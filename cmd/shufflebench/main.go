// Shufflebench runs suites of benchmarks, gates one side against another, and
// turns results into reports. See docs/reference/gate.md and docs/reference/results.md, or run it with --help.
package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/doctor"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/launch"
)

const name = "shufflebench"

// A command is one word that may follow the program's name.
type command struct {
	name, summary string
	body          cli.Body
}

var commands = []command{
	{"gate", "measure two builds, libraries or settings in turn until there is a verdict", runGate},
	{"run", "launch each case of a suite several times and store the results", runSuite},
	{"compare", "say whether new results are slower, or need more memory, than their base", compare},
	{"accept", "make results the baseline that compare holds later ones against", accept},
	{"report", "turn stored results into Markdown with plots, or export them", makeReport},
	{"doctor", "check this machine, try each transport, and say how to fix what fails", examine},
}

func main() {
	launch.Worker(doctor.Work)
	cli.Main(name, dispatch)
}

func dispatch(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) == 0 {
		return exit.Errorf(exit.BadInput, "name a command\n\n%s", overview())
	}
	if i := slices.IndexFunc(commands, func(c command) bool { return c.name == args[0] }); i >= 0 {
		return commands[i].body(ctx, args[1:], stdout, escape.Writer{To: stderr})
	}
	switch args[0] {
	case "help", "--help", "-h":
		_, err := fmt.Fprintln(stdout, overview())
		return err
	case "--version":
		return cli.NewFlags(name, "").Parse(args, stdout, stderr)
	}
	return exit.Errorf(exit.BadInput, "unknown command %q\n\n%s", args[0], overview())
}

func overview() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage: %s COMMAND [arguments]\n\n", name)
	for _, c := range commands {
		fmt.Fprintf(&text, "  %-9s%s\n", c.name, c.summary)
	}
	fmt.Fprintf(&text, "\n%s COMMAND --help describes one.", name)
	return text.String()
}
