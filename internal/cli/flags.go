// Package cli holds what the commands have in common: how flags are spelt and
// parsed, the flags of both benchmarks, signals and exit statuses, progress,
// and the writing of the report and the result file.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// ErrAnswered is what Parse returns after it has printed the help or the
// version. Run turns it into exit status 0.
var ErrAnswered = errors.New("nothing left to do")

// Flags is a command's flag set. In flag names - and _ are the same, and, as in
// the Python programs that the benchmarks replace, a name may be cut short while
// it stays unambiguous.
type Flags struct {
	*pflag.FlagSet
	// Operands names the arguments that are not flags, as in "BASE NEW", for the
	// help. While it is empty, Parse refuses any.
	Operands string

	about    string
	aliases  map[string]string // other name to flag name
	ignored  map[string]string // flag name to the reason it means nothing here
	refused  map[string]string // flag name to what replaces it
	newer    map[string]bool   // flags that leave their abbreviations to the others
	sections map[int]string    // position in the flag set to the heading before it
	settings map[string]*Setting
	parsing  bool
	given    []givenFlag
}

// givenFlag is one flag of the parsed command line.
type givenFlag struct {
	flag  *pflag.Flag
	value string
}

// NewFlags returns an empty flag set for the command called name. The help
// opens with about.
func NewFlags(name, about string) *Flags {
	f := &Flags{
		FlagSet:  pflag.NewFlagSet(name, pflag.ContinueOnError),
		about:    about,
		aliases:  map[string]string{},
		ignored:  map[string]string{},
		refused:  map[string]string{},
		newer:    map[string]bool{},
		sections: map[int]string{},
		settings: map[string]*Setting{},
	}
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.SetNormalizeFunc(f.normalize)
	return f
}

// Alias makes alias another name of the flag called name.
func (f *Flags) Alias(alias, name string) { f.aliases[alias] = name }

// Newer marks flags that came after a release. An abbreviation that fits one of them
// and an older flag keeps meaning the older one.
func (f *Flags) Newer(names ...string) {
	for _, name := range names {
		f.newer[name] = true
	}
}

// Section starts a new heading in the help, over the flags defined next.
func (f *Flags) Section(heading string) { f.sections[len(f.all())] = heading }

// Ignore accepts a flag of the replaced programs that has no meaning here. Using
// it prints one line that gives the reason, and the help leaves it out.
func (f *Flags) Ignore(name string, takesValue bool, reason string) {
	f.hidden(name, takesValue)
	f.ignored[name] = reason
}

// Refuse answers a flag of the replaced programs with an error that says what to
// use instead. The help leaves it out.
func (f *Flags) Refuse(name string, takesValue bool, instead string) {
	f.hidden(name, takesValue)
	f.refused[name] = instead
}

func (f *Flags) hidden(name string, takesValue bool) {
	if takesValue {
		f.String(name, "", "")
	} else {
		f.Bool(name, false, "")
	}
	f.Lookup(name).Hidden = true
}

// Parse reads a command line. It answers --help and
// --version on stdout with ErrAnswered; any other error has the status of bad input.
func (f *Flags) Parse(args []string, stdout, stderr io.Writer) error {
	f.Section("Information")
	help := f.BoolP("help", "h", false, "print this help")
	version := f.Bool("version", false, "print the version, commit and build tags")

	for _, arg := range args {
		// Read as -s and its value, -seed=1 would pass for an address.
		if name, _, _ := strings.Cut(arg, "="); len(name) > 2 && name[0] == '-' && f.Lookup(name[1:]) != nil {
			return exit.Errorf(exit.BadInput, "%s needs two dashes: -%[1]s", name)
		}
	}
	f.parsing = true
	err := f.ParseAll(args, func(flag *pflag.Flag, value string) error {
		f.given = append(f.given, givenFlag{flag, value})
		return f.Set(flag.Name, value)
	})
	f.parsing = false
	switch {
	case *help:
		fmt.Fprint(stdout, f.help())
		return ErrAnswered
	case err != nil:
		return exit.Wrap(exit.BadInput, f.explain(err))
	case *version:
		fmt.Fprintln(stdout, f.Name(), harness.ThisBuild())
		return ErrAnswered
	case f.NArg() > 0 && f.Operands == "":
		return exit.Errorf(exit.BadInput,
			"unexpected argument %q: %s takes only flags (quote a value that holds spaces or *); see --help",
			f.Arg(0), f.Name())
	}
	for _, g := range f.given {
		if instead, ok := f.refused[g.flag.Name]; ok {
			return exit.Errorf(exit.BadInput, "--%s is not offered: %s", g.flag.Name, instead)
		}
	}
	f.Visit(func(flag *pflag.Flag) {
		if reason, ok := f.ignored[flag.Name]; ok {
			fmt.Fprintf(stderr, "%s: --%s has no effect: %s\n", f.Name(), flag.Name, reason)
		}
	})
	return nil
}

// FirstGiven returns the first of names that the command line holds, or "".
func (f *Flags) FirstGiven(names ...string) string {
	if i := slices.IndexFunc(names, f.Changed); i >= 0 {
		return names[i]
	}
	return ""
}

// Arguments returns the parsed command line with every flag under its full name,
// less those that have no effect and those named in without.
func (f *Flags) Arguments(without ...string) []string {
	var args []string
	for _, g := range f.given {
		name := g.flag.Name
		if _, ignored := f.ignored[name]; ignored || slices.Contains(without, name) {
			continue
		}
		switch g.flag.NoOptDefVal {
		case "":
			args = append(args, "--"+name, g.value)
		case g.value:
			args = append(args, "--"+name)
		default:
			args = append(args, "--"+name+"="+g.value)
		}
	}
	return args
}

// all returns the flags in the order of their definition.
func (f *Flags) all() []*pflag.Flag {
	var flags []*pflag.Flag
	f.VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })
	return flags
}
