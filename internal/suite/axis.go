package suite

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/steering"
)

// A setter gives a case one value of an axis.
type setter func(c *Case, value string) error

// An axis is a key of a table with its value or list of values.
type axis struct {
	key   string
	value any
	apply setter
}

// specialAxes holds the keys of [benchmarks.Benchmark.Axes] that do more than
// pass their value to the flag of the same name.
var specialAxes = map[string]struct {
	apply setter
	// isSwitch lets the key take true and false.
	isSwitch bool
}{
	"workers":      {apply: setWorkers},
	"rows":         {apply: setRows},
	"total-rows":   {apply: shareRows}, // must follow workers
	"no-header":    {apply: switchFlag("no-header"), isSwitch: true},
	"bloom-filter": {apply: switchFlag("bloom-filter"), isSwitch: true},
	"compress":     {apply: switchFlag("compress"), isSwitch: true},
}

// axisKeys returns the keys that are an axis of any benchmark.
func axisKeys() (keys []string) {
	for _, b := range benchmarks.All {
		for _, key := range b.Axes {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// axes returns those that the table gives, in the order that they take in a
// case's name: the benchmark's own, then flags, then variables.
func (t table) axes() (axes []axis) {
	for _, key := range benchmarks.Named(t.Benchmark).Axes {
		value, given := t.axisValues[key]
		if !given {
			continue
		}
		a := axis{key: key, value: value, apply: flag(key)}
		if special, ok := specialAxes[key]; ok {
			a.apply = special.apply
			if special.isSwitch {
				a.value = truthTexts(value)
			}
		}
		axes = append(axes, a)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Flags)) {
		axes = append(axes, axis{key: name, value: truthTexts(t.Flags[name]), apply: joinedFlag(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		axes = append(axes, axis{key: name, value: t.Env[name], apply: variable(name)})
	}
	return axes
}

// checkAxes refuses an axis of another benchmark.
func (t table) checkAxes() error {
	for _, key := range slices.Sorted(maps.Keys(t.axisValues)) {
		has := func(b benchmarks.Benchmark) bool { return slices.Contains(b.Axes, key) }
		if !has(benchmarks.Named(t.Benchmark)) {
			return fmt.Errorf("%s is for %s, not for %s", key, benchmarks.Having(has), t.Benchmark)
		}
	}
	return nil
}

// multiply returns each case once for each of the axis's values.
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

func flag(name string) setter {
	return func(c *Case, value string) error {
		c.Args = append(c.Args, "--"+name, value)
		return nil
	}
}

func switchFlag(name string) setter {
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

func variable(name string) setter {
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
			return fmt.Errorf("%s looks like a secret, and a list would put it into the case's name; give it one value",
				name)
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
		return fmt.Errorf("it does not divide among %d workers; use a multiple, such as %d",
			c.Workers, (rows/c.Workers+1)*c.Workers)
	}
	return setRows(c, strconv.FormatInt(rows/c.Workers, 10))
}
