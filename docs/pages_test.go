// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A page is a Markdown file, split into what is inside fences and what is not.
type page struct {
	path   string
	prose  string
	blocks []block
}

// A block is a fenced example in sh.
type block struct {
	line   int
	script string
	// notRun says that the line above the fence is <!-- not run: REASON -->.
	notRun bool
}

// manual returns the README, the pages of this folder and the reference.
func manual(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range []string{"../*.md", "*.md", "reference/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	if len(pages) == 0 {
		t.Fatal("no pages found")
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p, lines := page{path: path}, strings.Split(string(text), "\n")
	isFence := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }
	for i := 0; i < len(lines); i++ {
		if !isFence(lines[i]) {
			p.prose += lines[i] + "\n"
			continue
		}
		length := slices.IndexFunc(lines[i+1:], isFence)
		if length < 0 {
			t.Fatalf("%s:%d: the fence is never closed", path, i+1)
		}
		if strings.TrimSpace(lines[i]) == "```sh" {
			p.blocks = append(p.blocks, block{
				line:   i + 1,
				script: strings.Join(lines[i+1:i+1+length], "\n"),
				notRun: i > 0 && strings.HasPrefix(strings.TrimSpace(lines[i-1]), "<!-- not run: "),
			})
		}
		i += length + 1
	}
	return p
}

var (
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	code        = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors returns the names that GitHub gives a page's headings.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(p.prose, ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, match[1])
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.path, match[1])
			}
		}
	}
}
