package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// normalize turns an alias or an abbreviation into the name of its flag.
func (f *Flags) normalize(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	name = strings.ReplaceAll(name, "_", "-")
	if target, ok := f.aliases[name]; ok {
		return pflag.NormalizedName(target)
	}
	if f.parsing {
		names := f.startingWith(name)
		older := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return f.newer[name] })
		if len(older) > 0 {
			names = older
		}
		if len(names) == 1 {
			return pflag.NormalizedName(names[0])
		}
	}
	return pflag.NormalizedName(name)
}

// startingWith returns the flags that have a name or an alias with this prefix.
func (f *Flags) startingWith(prefix string) []string {
	var names []string
	for _, flag := range f.all() {
		spellings := append(f.aliasesOf(flag.Name), flag.Name)
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.HasPrefix(s, prefix) }) {
			names = append(names, flag.Name)
		}
	}
	return names
}

func (f *Flags) aliasesOf(name string) []string {
	var aliases []string
	for alias, target := range f.aliases {
		if target == name {
			aliases = append(aliases, alias)
		}
	}
	slices.Sort(aliases)
	return aliases
}
