package publish

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/page"
)

const entryPage = "report.md"

// Folder writes the report's first page to dir/report.md, the pages that it links to to
// dir/details and its plots to dir/plots, and returns the first page's path. It makes the folders
// if need be, and replaces or removes only files that it wrote itself.
func Folder(dir string, runs []report.Run) (string, error) {
	d := newDocument(runs, true)
	d.files, d.plotted = map[string][]byte{}, map[string]int{}
	d.writePages()
	if d.err != nil {
		return "", d.err
	}
	for name := range d.files {
		if err := checkOurs(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.files)) { // the first page last
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return "", err
		}
		if err := atomicfile.WriteBytes(path, d.files[name]); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, entryPage), d.removeStale(dir)
}

// writePages fills d.files.
func (d *document) writePages() {
	d.nameCasePages()
	var links []page.Link
	for _, s := range d.sections() {
		if path := "details/" + s.file + ".md"; d.subpage(path, s.write) {
			links = append(links, page.Link{Text: s.about, Path: path})
		}
	}
	for _, sweep := range d.allSweeps() {
		if path := d.casePages[sweep[0]]; path != "" {
			d.subpage(path, func() { d.casePage(sweep) })
		}
	}
	d.keep(entryPage, d.render("", func() {
		d.overview()
		d.Heading(2, "More")
		d.Links(links...)
	}))
}

// subpage keeps what write adds as a page that leads back to the first, and reports whether there was any.
func (d *document) subpage(path string, write func()) bool {
	body := d.render("../", write)
	if body != "" {
		d.keep(path, "["+title+"](../"+entryPage+")\n\n"+body)
	}
	return body != ""
}

// render returns what write adds to an empty page, from which root leads to the report's folder.
func (d *document) render(root string, write func()) string {
	d.Page, d.root = page.New(true), root
	write()
	var text bytes.Buffer
	d.err = errors.Join(d.err, d.Flush(&text))
	return text.String()
}

func (d *document) keep(path, markdown string) {
	d.files[path] = []byte(markdown + "\n" + chart.Signature + "\n")
}

// removeStale removes the pages and plots of an earlier report that this one does not have.
func (d *document) removeStale(dir string) (err error) {
	for _, pattern := range []string{"details/*.md", "plots/*.svg"} {
		names, _ := fs.Glob(os.DirFS(filepath.Clean(dir)), pattern) // which fails only on a bad pattern
		for _, name := range names {
			if path := filepath.Join(dir, name); d.files[name] == nil && checkOurs(path) == nil {
				err = errors.Join(err, os.Remove(path))
			}
		}
	}
	return err
}

// checkOurs fails if there is a file at path that Folder did not write.
func checkOurs(path string) error {
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !bytes.HasSuffix(bytes.TrimSpace(content), []byte(chart.Signature)):
		return fmt.Errorf("%s exists and is not a generated report; move it, or choose another folder", path)
	}
	return err
}
