package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func TestNoFileThatTheRunUsesIsOverwritten(t *testing.T) {
	const table = "k\n1\n"
	for flags, cause := range map[string]string{
		"--json a.csv":                                   "would overwrite --left a.csv",
		"--json link":                                    "would overwrite --left a.csv",
		"--json hard":                                    "would overwrite --left a.csv",
		"--json dir/b.csv":                               "--right dir",
		"--json dir/new.csv":                             "--right dir",
		"--json t.1 --right t.*":                         "--right t.*",
		"--profile t --right t.1":                        "--profile t.1 would overwrite --right",
		"--profile p --json p.1":                         "would overwrite --json p.1",
		"--output o --json o/part-00000.parquet":         "--output o",
		"--output o --json o":                            "--output o",
		"--output o --profile o/p":                       "would lie in --output o",
		"--json a.csv --hosts one,two":                   "would overwrite --left a.csv",
		"--json s --server --server-file s -l 127.0.0.1": "--json",
	} {
		p := command(t, onHost+"--num-workers 2 --chunks-per-dev 2 --on k --left a.csv --right dir "+flags)
		in := func(name string) string { return filepath.Join(p.Dir, name) }
		noError(t, os.Mkdir(in("dir"), 0o777))
		for _, name := range []string{"a.csv", "dir/b.csv", "t.1"} {
			noError(t, os.WriteFile(in(name), []byte(table), 0o600))
		}
		noError(t, os.Symlink("a.csv", in("link")))
		noError(t, os.Link(in("a.csv"), in("hard")))
		p.Env = append(p.Env, "PATH=") // no ssh, should the check ever fail
		p.ends(2, cause, "choose another path")
		if content, _ := os.ReadFile(in("a.csv")); string(content) != table {
			t.Errorf("%s: a.csv holds %q", flags, content)
		}
	}
	path := writeFile(t, "a.csv", table)
	appended, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	noError(t, err)
	defer appended.Close()
	p := command(t, onHost+"--on k --left "+path+" --right "+path)
	p.Stdout = appended
	p.ends(2, "redirection", "would overwrite --left")

	// A result beside a table's parts, or in the output, harms neither.
	dir := filepath.Dir(writeFile(t, "a.csv", table))
	command(t, onHost+"--iter 1 --on k --left "+dir+" --right "+dir+" --json "+dir+"/r.json").ends(0)
	command(t, onHost+"--iter 1 -c 10 --output o --json o/r.json").ends(0)
}

func TestResultsAreAddedToARedirectedDescriptor(t *testing.T) {
	for _, name := range []string{"/dev/stdout", "/dev/fd/1", "/dev/stderr", "/dev/fd/3", "log"} {
		p := command(t, onHost+"--iter 1 -c 10 --json "+name)
		path := filepath.Join(p.Dir, "log")
		noError(t, os.WriteFile(path, []byte("earlier\n"), 0o600))
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		noError(t, err)
		switch name {
		case "/dev/stderr":
			p.Stderr = log
		case "/dev/fd/3":
			p.ExtraFiles = []*os.File{log}
		default:
			p.Stdout = log
		}
		p.ends(0)
		noError(t, log.Close())
		if text, _ := os.ReadFile(path); !strings.HasPrefix(string(text), "earlier\n"+`{"schema"`) || !strings.HasSuffix(string(text), "]}\n") {
			t.Errorf("--json %s left %q", name, text)
		}
	}
}

func TestAClosedPipeLosesNoResult(t *testing.T) {
	reader, writer, err := os.Pipe()
	noError(t, err)
	defer writer.Close()
	reader.Close()
	table := writeFile(t, "t.csv", "title\nk,v\n1,2\n") // which gets a note
	p := command(t, onHost+"--iter 1 --on k --json r.json --left "+table+" --right "+table)
	p.Stdout, p.Stderr = writer, writer
	if runs, err := report.Read(filepath.Join(p.ends(0).Dir, "r.json")); err != nil || len(runs) != 1 {
		t.Errorf("%d runs, %v", len(runs), err)
	}
}

func TestAFullDiskIsAnErrorForAProfileAndLosesNoResult(t *testing.T) {
	p := command(t, onHost+"--num-workers 2 --iter 1 -c 10 --profile p")
	noError(t, os.Symlink("/dev/full", filepath.Join(p.Dir, "p.1")))
	p.ends(4, "--profile", "p.1", "no space left")

	p = command(t, "TMPDIR="+t.TempDir()+" "+onHost+"--iter 1 -c 10 --json /dev/full").ends(4, "no space left")
	if runs, err := report.Read(find(t, `results are in (\S+) instead`, p.stderr.String())); err != nil || len(runs) != 1 {
		t.Errorf("%d runs, %v", len(runs), err)
	}
}
