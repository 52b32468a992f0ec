package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
)

// A table is one [[case]] of a suite file. An axis holds a value or a list.
type table struct {
	Name       string `toml:"name"`
	Benchmark  string `toml:"benchmark"`
	Type       any    `toml:"type"`
	Pattern    any    `toml:"pattern"`
	ObjectType any    `toml:"object-type"`
	Transport  any    `toml:"transport"`
	Workers    any    `toml:"workers"`
	Rows       any    `toml:"rows"`
	TotalRows  any    `toml:"total-rows"`
	Keys       any    `toml:"keys"`
	How        any    `toml:"how"`
	Encoding   any    `toml:"encoding"`
	NoHeader   any    `toml:"no-header"`
	NullValues any    `toml:"null-values"`
	Quoting    any    `toml:"quoting"`
	Sizes      any    `toml:"sizes"`
	Args       any    `toml:"args"`

	Env          map[string]any `toml:"env"`
	Floor        any            `toml:"floor"`
	MaxTime      any            `toml:"max-time"`
	MinBandwidth any            `toml:"min-bandwidth"`
}

// An axis is a key of a table, and how one of its values changes a case.
type axis struct {
	key   string
	value any
	only  string // the benchmark that has it; empty for both
	apply func(c *Case, value string) error
}

func (t table) axes() []axis {
	axes := []axis{
		{"type", t.Type, report.Merge, flag("type")},
		{"pattern", t.Pattern, report.SendRecv, flag("pattern")},
		{"object-type", t.ObjectType, report.SendRecv, flag("object-type")},
		{"transport", t.Transport, "", flag("transport")},
		{"workers", t.Workers, "", setWorkers},
		{"rows", t.Rows, report.Merge, setRows},
		{"total-rows", t.TotalRows, report.Merge, shareRows}, // after workers
		{"keys", t.Keys, report.Merge, flag("keys")},
		{"how", t.How, report.Merge, flag("how")},
		{"encoding", t.Encoding, report.Merge, flag("encoding")},
		{"no-header", truthTexts(t.NoHeader), report.Merge, switchFlag("no-header")},
		{"null-values", t.NullValues, report.Merge, flag("null-values")},
		{"quoting", t.Quoting, report.Merge, flag("quoting")},
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		axes = append(axes, axis{name, t.Env[name], "", variable(name)})
	}
	return axes
}

// maxCases bounds a suite, whose axes multiply.
const maxCases = 100_000

// count returns how many cases expand would, without making them.
func (t table) count() float64 {
	n := 1.0
	for _, a := range t.axes() {
		if list, ok := a.value.([]any); ok {
			n *= float64(max(len(list), 1))
		}
	}
	return n
}

// expand returns a case for each combination of the axes' values. An axis
// written as a list is part of the name, even with one value, so that adding a
// value renames nothing.
func (t table) expand() ([]Case, error) {
	switch {
	case t.Benchmark != report.Merge && t.Benchmark != report.SendRecv:
		return nil, fmt.Errorf("benchmark is %q; want %q or %q", t.Benchmark, report.Merge, report.SendRecv)
	case t.Rows != nil && t.TotalRows != nil:
		return nil, errors.New("give rows (for each worker) or total-rows, not both")
	case t.Sizes != nil && t.Benchmark != report.SendRecv:
		return nil, errors.New("sizes is for sendrecv; a merge takes rows or total-rows")
	}
	if err := t.checkVariables(); err != nil {
		return nil, fmt.Errorf("env: %w", err)
	}
	limits, err := t.limits()
	if err != nil {
		return nil, err
	}
	cases := []Case{{Name: cmp.Or(t.Name, t.Benchmark), Benchmark: t.Benchmark, Limits: limits}}
	for _, a := range t.axes() {
		if a.value == nil {
			continue
		}
		if a.only != "" && a.only != t.Benchmark {
			return nil, fmt.Errorf("%s is for %s, not for %s", a.key, a.only, t.Benchmark)
		}
		if cases, err = a.multiply(cases); err != nil {
			return nil, fmt.Errorf("%s: %w", a.key, err)
		}
	}
	args, err := words(t.Args)
	if err != nil {
		return nil, fmt.Errorf("args: %w", err)
	}
	if t.Sizes != nil {
		// One launch sweeps all sizes, and gives a run for each.
		sizes, err := texts(t.Sizes)
		if err != nil {
			return nil, fmt.Errorf("sizes: %w", err)
		}
		args = append([]string{"--n-bytes", strings.Join(sizes, ",")}, args...)
	}
	for i := range cases {
		cases[i].Args = slices.Concat(cases[i].Args, args)
		if limits.MinBandwidth > 0 && cases[i].Workers == 1 {
			return nil, errors.New("min-bandwidth: one worker sends nothing; give it a [[case]] of its own")
		}
	}
	return cases, nil
}

func (a axis) multiply(cases []Case) (product []Case, err error) {
	values, err := texts(a.value)
	if err != nil {
		return nil, err
	}
	for _, original := range cases {
		for _, value := range values {
			c := original
			c.Args, c.Env = slices.Clone(c.Args), maps.Clone(c.Env)
			if err := a.apply(&c, value); err != nil {
				return nil, fmt.Errorf("%q: %w", value, err)
			}
			if _, list := a.value.([]any); list {
				c.Name += "/" + a.key + "=" + value
			}
			product = append(product, c)
		}
	}
	return product, nil
}

func flag(name string) func(*Case, string) error {
	return func(c *Case, value string) error {
		c.Args = append(c.Args, "--"+name, value)
		return nil
	}
}

// truthTexts spells out true and false, which only a switch's axis takes.
func truthTexts(value any) any {
	switch v := value.(type) {
	case bool:
		return strconv.FormatBool(v)
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = truthTexts(v[i])
		}
		return list
	}
	return value
}

func switchFlag(name string) func(*Case, string) error {
	return func(c *Case, value string) error {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return errors.New("want true or false")
		}
		if on {
			c.Args = append(c.Args, "--"+name)
		}
		return nil
	}
}

func variable(name string) func(*Case, string) error {
	return func(c *Case, value string) error {
		if c.Env == nil {
			c.Env = map[string]string{}
		}
		c.Env[name] = value
		return nil
	}
}

func (t table) checkVariables() error {
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		if !steering.IsName(name) {
			return fmt.Errorf("%q is not the name of a variable; use letters, digits and _", name)
		}
		values, _ := t.Env[name].([]any)
		if slices.ContainsFunc(values, func(value any) bool { return steering.IsSecret(name, fmt.Sprint(value)) }) {
			return fmt.Errorf("%s looks like a secret, and a list would put it into the case's name; give it one value", name)
		}
	}
	return nil
}

func setWorkers(c *Case, value string) (err error) {
	if c.Workers, err = cli.ParseCount(value); err != nil || c.Workers < 1 {
		return errors.New("want a whole number from 1 up")
	}
	return flag("num-workers")(c, value)
}

func setRows(c *Case, value string) error {
	if _, err := cli.ParseCount(value); err != nil {
		return err
	}
	return flag("chunk-size")(c, value)
}

func shareRows(c *Case, value string) error {
	rows, err := cli.ParseCount(value)
	switch {
	case err != nil:
		return err
	case c.Workers == 0:
		return errors.New("set workers too, to say how the rows are shared out")
	case rows%c.Workers != 0:
		return fmt.Errorf("it does not divide among %d workers; use a multiple, such as %d", c.Workers, (rows/c.Workers+1)*c.Workers)
	}
	return setRows(c, strconv.FormatInt(rows/c.Workers, 10))
}

// texts returns a TOML value, or each value of a list, as a flag would take it.
func texts(value any) ([]string, error) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	if len(list) == 0 {
		return nil, errors.New("the list is empty")
	}
	var all []string
	for _, item := range list {
		switch v := item.(type) {
		case string, int64:
			all = append(all, fmt.Sprint(v))
		case float64:
			all = append(all, strconv.FormatFloat(v, 'f', -1, 64))
		default:
			return nil, fmt.Errorf("%v is not text or a number", v)
		}
	}
	return all, nil
}

// words reads arguments given as a list, or as one line.
func words(value any) ([]string, error) {
	if line, ok := value.(string); ok {
		return Split(line)
	}
	if list, ok := value.([]any); value == nil || ok && len(list) == 0 {
		return nil, nil
	}
	return texts(value)
}

// Split cuts a line into words by a shell's rules for quotes. It expands
// nothing and runs nothing.
func Split(line string) ([]string, error) {
	parser := &shellwords.Parser{}
	split, err := parser.Parse(line)
	if err != nil || parser.Position >= 0 {
		return nil, fmt.Errorf("cannot split %q into words: close every quote, and quote any of ; & | < > ( )", line)
	}
	return split, nil
}
