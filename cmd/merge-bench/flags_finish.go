package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/joinkind"
)

// finish completes the spec from the parsed flags, and refuses those that
// contradict each other.
func (o *options) finish(b *cli.Benchmark) error {
	if err := o.finishEngine(b); err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	o.Settings = b.Settings
	b.Paths.ReadTable("--left", o.pair.Left)
	b.Paths.ReadTable("--right", o.pair.Right)
	b.Paths.WriteOutput(o.Output)
	if o.DryRun {
		b.NoEffect("a dry run times nothing", "trace")
	}
	o.Broadcast = o.Broadcast && !o.shuffleJoin
	if !b.Changed("iter") {
		o.Stop.Budget = defaultBudget
	}
	keeps := joinkind.Of(o.Join.Kind)
	switch {
	case o.Broadcast && !keeps.MayBroadcast(joinkind.Left) && !keeps.MayBroadcast(joinkind.Right):
		return exit.Errorf(exit.BadInput, "--broadcast-join cannot do --how %s: "+
			"every worker would keep the copied table's unmatched rows; drop --broadcast-join", o.Join.Kind)
	case o.ShuffleOnly && o.Output != "":
		return exit.Errorf(exit.BadInput, "--shuffle-only makes no result for --output to write; drop one of them")
	case o.DeviceLimit > 0 && o.Settings.InitialPool > o.DeviceLimit:
		return exit.Errorf(exit.BadInput, "--rmm-init-pool-size (%s) is more than --device-memory-limit (%s)",
			harness.FormatBytes(o.Settings.InitialPool), harness.FormatBytes(o.DeviceLimit))
	}
	finishTables := o.finishGenerated
	if o.dataset != "" {
		finishTables = o.finishDataset
	} else if b.FirstGiven("left", "right") != "" {
		finishTables = o.finishFiles
	}
	err := finishTables(b)
	if err == nil && o.OneTable() {
		err = o.checkOneTable(b)
	}
	return exit.Wrap(exit.BadInput, cmp.Or(err, o.checkFilter()))
}

func (o *options) finishFiles(b *cli.Benchmark) error {
	p := &o.pair
	name := cmp.Or(b.FirstGiven("chunk-size"), b.FirstGiven(shapeFlags...))
	if name != "" {
		return errors.New("--" + name + " shapes generated tables, so it cannot go with --left and --right")
	}
	alone := p.Right == ""
	switch {
	case p.Left == "" || alone && !o.ShuffleOnly:
		return errors.New("give both --left and --right; the same path twice merges a table with itself, " +
			"and --left alone needs --shuffle-only")
	case alone && p.RightOn != nil:
		return errors.New("--right-on names keys of a right table; give --right, or drop it")
	case o.on != nil && (p.LeftOn != nil || p.RightOn != nil):
		return errors.New("give either --on, or --left-on and --right-on")
	case o.on != nil && alone:
		p.LeftOn = o.on
	case o.on != nil:
		p.LeftOn, p.RightOn = o.on, slices.Clone(o.on)
	case p.LeftOn == nil && p.RightOn == nil:
		return errors.New("name the key columns with --on, or with --left-on and --right-on")
	case !alone && len(p.LeftOn) != len(p.RightOn):
		return errors.New("--left-on and --right-on must name the same number of columns")
	}
	o.Files, o.Join.LeftOn, o.Join.RightOn = p, p.LeftOn, p.RightOn
	return nil
}

// checkOneTable answers the flags that are about a second table.
func (o *options) checkOneTable(b *cli.Benchmark) error {
	if o.Broadcast {
		return errors.New("--broadcast-join needs two tables; drop it to shuffle one")
	}
	if strings.HasPrefix(string(o.Generated.Keys), "zipf") {
		return errors.New("--keys zipf skews only the right table; for repeated keys in one table, " +
			"use --keys duplicates:K")
	}
	b.NoEffect("one table is shuffled, and none is joined", "how", "frac-match")
	return nil
}
