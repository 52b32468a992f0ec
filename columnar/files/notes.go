package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/dustin/go-humanize/english"

	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/internal/escape"
)

// Notes returns a line for each thing that was skipped or assumed and that a
// user should hear of, such as a title above a header. Of many it returns the first,
// and the count of the rows that were left out is always among them.
func (s *Source) Notes() []string {
	const most = 10
	if len(s.notes) > most {
		return append(slices.Clone(s.notes[:most]),
			escape.Line(fmt.Sprintf("%s: %d more notes are left out", s.path, len(s.notes)-most)))
	}
	return slices.Clone(s.notes)
}

func (s *Source) notef(format string, args ...any) {
	s.notes = append(s.notes, escape.Line(fmt.Sprintf(format, args...)))
}

// noteFiles notes the rows left out of all files together, what listing them found,
// and what each one's reader assumed.
func (s *Source) noteFiles(listed []string) {
	var all csvfile.Skipped
	for _, p := range s.parts {
		if file, ok := p.file.(*csvfile.File); ok {
			own := file.Skipped()
			all = csvfile.Skipped{
				Titles:  all.Titles + own.Titles,
				Empty:   all.Empty + own.Empty,
				Headers: all.Headers + own.Headers,
			}
		}
	}
	var kinds []string
	add := func(count int64, format string) {
		if count > 0 {
			kinds = append(kinds, fmt.Sprintf(format, count))
		}
	}
	add(all.Titles, "lines above the header are skipped (%d)")
	add(all.Empty, "rows with only empty cells are skipped (%d)")
	add(all.Headers, "rows that repeat the header are skipped (%d), which --no-header would read as data")
	if kinds != nil {
		s.notef("%s: %s left out: %s",
			s.path, english.Plural(int(all.Titles+all.Empty+all.Headers), "row", ""), strings.Join(kinds, "; "))
	}
	for _, note := range listed {
		s.notef("%s", note)
	}
	for _, p := range s.parts {
		if file, ok := p.file.(interface{ Notes() []string }); ok {
			for _, note := range file.Notes() {
				s.notef("%s: %s", p.path, note)
			}
		}
	}
}

// noteColumns notes the columns that are read as something other than they look.
func (s *Source) noteColumns() {
	for _, c := range s.columns {
		if parquetfile.Annotation(c.field) == parquetfile.UnknownAnnotation {
			s.notef("%s: column %q has a Parquet annotation newer than this program, and is read as plain %s",
				s.path, c.field.Name, c.field.Type)
		}
		if c.field.Type.ID() != arrow.STRING {
			continue
		}
		if c.confused != "" {
			s.notef("%s: column %q is kept as text because of %s", s.path, c.field.Name, c.confused)
		}
		for i := range c.texts {
			s.noteText(c, i)
		}
	}
}

// noteText notes why a part's column stays text, and a key in which a word such as NA
// was taken for a null.
func (s *Source) noteText(c *column, part int) {
	p, position := s.parts[part], c.positions[part]
	if doubt := c.texts[part].Doubt(); doubt != "" {
		s.notef("%s: column %q is kept as text: %s", p.path, c.field.Name, doubt)
	}
	if misfit, stray := c.texts[part].Misfit(); stray {
		s.notef("%s: column %q is kept as text because of %s; if that is a missing value, name it in --null-values",
			p.path, c.field.Name, misfit)
	}
	if file, ok := p.file.(*csvfile.File); ok && c.key && p.isStored(position) && s.dialect.NullValues == nil {
		if word, found := file.FirstNullWord(position); found {
			s.notef("%s: column %q has %s, which is read as a null; with --null-values '' it is text",
				p.path, c.field.Name, word)
		}
	}
}
