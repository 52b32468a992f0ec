package cli

import (
	"errors"
	"fmt"
	"strings"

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
	for i, word := range strings.Fields(usage) {
		if i == 0 && len(line) > helpIndent-2 || len(line)+1+len(word) > helpWidth {
			b.WriteString(line + "\n")
			line = ""
		}
		line = fmt.Sprintf("%-*s %s", helpIndent-1, line, word)
	}
	b.WriteString(line + "\n")
}

// explain rewords the flag parser's error so that it names the cure.
func (f *Flags) explain(err error) error {
	var invalid *pflag.InvalidValueError
	if errors.As(err, &invalid) {
		return fmt.Errorf("--%s %q: %w", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	}
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) || unknown.GetSpecifiedShortnames() != "" {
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
		if d := editDistance(name, flag.Name); d < least && !flag.Hidden {
			best, least = flag.Name, d
		}
	}
	return best
}

// editDistance counts the insertions, deletions and replacements from a to b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
