package page

import (
	"html"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/shufflebench/shufflebench/internal/escape"
)

var awkward = []string{
	"a|b", `a\|b`, `back\`, "<script>x</script>", "[l](u)", "![i](u)", "*s* _e_ __b__ ~~d~~", "`c` ```", "$x$", "&amp;",
	"# h", "two\nlines\r\n", "\x1b[2J", "it's \"q\"", "www.e.test http://e.test a@e.test", "snake_case_name", "größe 表", "\u202egpj", "",
}

var tag = regexp.MustCompile(`<(/?\w+)[^>]*>`)

// rendered returns the elements and the text of a page in GitHub's dialect.
func rendered(t *testing.T, text string) (elements []string, shown string) {
	t.Helper()
	p := New(true)
	p.Heading(2, "h "+text)
	p.Textf("p %s", text)
	p.Fields(Field{"name", "v " + text})
	p.Table([]string{"a", "b"}, [][]any{{"c " + text, "last"}})
	p.Commands([]string{"program", text})
	var markdown, out strings.Builder
	if err := p.Flush(&markdown); err != nil {
		t.Fatal(err)
	}
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown.String()), &out); err != nil {
		t.Fatal(err)
	}
	for _, match := range tag.FindAllStringSubmatch(out.String(), -1) {
		elements = append(elements, match[1])
	}
	return elements, strings.ReplaceAll(html.UnescapeString(tag.ReplaceAllString(out.String(), "")), "\u2060", "")
}

func TestMarkdownShowsAnyTextAsItIs(t *testing.T) {
	plain, _ := rendered(t, "plain")
	for _, text := range awkward {
		elements, shown := rendered(t, text)
		if !slices.Equal(elements, plain) {
			t.Errorf("%q changes the markup to %v", text, elements)
		}
		for _, place := range []string{"h ", "p ", "v ", "c "} {
			if want := strings.TrimSpace(place + escape.Line(text)); !strings.Contains(shown, want+"\n") {
				t.Errorf("no %q in %q", want, shown)
			}
		}
	}
}

func TestShellLineGivesTheArgumentsBack(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	line := escape.Shell(append([]string{"printf", `%s\0`}, awkward...))
	out, err := exec.Command("bash", "-c", line).Output()
	if want := strings.Join(awkward, "\x00") + "\x00"; err != nil || string(out) != want || escape.Line(line) != line {
		t.Errorf("%s gave %q, %v", line, out, err)
	}
}
