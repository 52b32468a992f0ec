package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/pflag"
)

const (
	helpWidth  = 100
	helpIndent = 34 // the column in which descriptions start
)

// help returns the text of --help.
func (f *Flags) help() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s [flags]\n\n%s\n", strings.TrimSpace(f.Name()+" "+f.Operands), strings.TrimSpace(f.about))
	for i, flag := range f.all() {
		if heading, ok := f.sections[i]; ok {
			fmt.Fprintf(&b, "\n%s:\n", heading)
		}
		if !flag.Hidden {
			f.describe(&b, flag)
		}
	}
	return b.String()
}

// describe writes one flag's entry of the help.
func (f *Flags) describe(b *strings.Builder, flag *pflag.Flag) {
	argument, usage := pflag.UnquoteUsage(flag)
	line := "      --" + flag.Name
	if flag.Shorthand != "" {
		line = "  -" + flag.Shorthand + ", --" + flag.Name
	}
	if flag.NoOptDefVal == "" {
		line += " " + argument
		if flag.DefValue != "" {
			usage += " (default " + flag.DefValue + ")"
		}
	}
	if aliases := f.aliasesOf(flag.Name); len(aliases) > 0 {
		usage += "; also --" + strings.Join(aliases, ", --")
	}
	indent := "\n" + strings.Repeat(" ", helpIndent)
	if len(line) > helpIndent-2 {
		line += indent
	}
	fmt.Fprintf(b, "%-*s%s\n", helpIndent, line,
		strings.ReplaceAll(wordwrap.WrapString(usage, helpWidth-helpIndent), "\n", indent))
}

// explain rewords the flag parser's error so that it names the cure.
func (f *Flags) explain(err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s %q: %w", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("%w; see --help", err)
	}
	name := strings.ReplaceAll(unknown.GetSpecifiedName(), "_", "-")
	if names := f.startingWith(name); len(names) > 1 {
		return fmt.Errorf("--%s is ambiguous: it could be --%s", name, strings.Join(names, " or --"))
	}
	if nearest := f.nearest(name); nearest != "" {
		return fmt.Errorf("unknown flag --%s; did you mean --%s?", name, nearest)
	}
	return fmt.Errorf("unknown flag --%s; see --help", name)
}

// nearest returns the flag that name is most likely a slip for, or "".
func (f *Flags) nearest(name string) string {
	best, least := "", len(name)/3+1
	for _, flag := range f.all() {
		if d := levenshtein.ComputeDistance(name, flag.Name); d < least && !flag.Hidden {
			best, least = flag.Name, d
		}
	}
	return best
}
