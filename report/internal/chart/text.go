package chart

import (
	"fmt"
	"html"
	"image/color"
	"math"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"

	eastasian "golang.org/x/text/width"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/shufflebench/shufflebench/internal/escape"
)

// Text is laid out in Liberation Sans, but the reader's browser draws it in whatever font it
// has, and DejaVu Sans is over a tenth wider. No margin is enough for every font. So each line of
// text carries the width that it was laid out with, and the browser fits its own glyphs to that.

// labelSize is that of ticks, legends and other labels.
const labelSize = vg.Length(9.5)

func style(size vg.Length, c color.Color) text.Style {
	return text.Style{
		Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: typesetter{Handler: plot.DefaultTextHandler},
	}
}

// A typesetter is the library's handler of plain text, with widths for the characters that the
// layout font lacks, and with the lines of a text as far apart as the library measures them.
type typesetter struct{ text.Handler }

// Box implements [text.Handler].
func (t typesetter) Box(line string, f font.Font) (width, height, depth vg.Length) {
	face := t.Cache().Lookup(f, f.Size)
	known := strings.Map(func(r rune) rune {
		if glyph, err := face.Face.GlyphIndex(nil, r); err == nil && glyph != 0 {
			return r
		}
		width += f.Size * usualWidth(r)
		return -1
	}, line)
	rest, height, depth := t.Handler.Box(known, f)
	return width + rest, height, depth
}

// usualWidth is a character's width in most fonts that have it, as a share of the font's size.
func usualWidth(r rune) vg.Length {
	switch kind := eastasian.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me): // drawn over the character before it
		return 0
	case kind == eastasian.EastAsianWide || kind == eastasian.EastAsianFullwidth:
		return 1
	}
	return 0.65
}

// Draw implements [text.Handler].
func (t typesetter) Draw(c vg.Canvas, label string, s text.Style, at vg.Point) {
	lines, corner := t.Lines(label), s
	corner.XAlign, corner.YAlign = draw.XLeft, draw.YBottom
	sin, cos := math.Sincos(s.Rotation)
	s.Rotation = 0
	for i, line := range lines {
		along := float64(s.Width(line)) * float64(s.XAlign)
		up := float64(s.Height(label))*float64(s.YAlign) + float64(s.FontExtents().Height)*float64(len(lines)-1-i)
		offset := vg.Point{X: vg.Length(along*cos - up*sin), Y: vg.Length(along*sin + up*cos)}
		t.Handler.Draw(c, line, corner, at.Add(offset))
	}
}

var textElement = regexp.MustCompile(`style="font-family:[^"]*(font-size:([\d.]+)px[^"]*)">([^<]*)</text>`)

// pinTextWidths gives each text of an SVG its laid-out width, which the library cannot write.
func pinTextWidths(svg string) string {
	return textElement.ReplaceAllStringFunc(svg, func(element string) string {
		match := textElement.FindStringSubmatch(element)
		sizeAndColour, content := match[1], match[3]
		size, _ := strconv.ParseFloat(match[2], 64) // the pattern admits only numbers
		// Arial and Helvetica have the widths of Liberation Sans, and so need no stretching.
		return fmt.Sprintf(`textLength="%.2f" lengthAdjust="spacingAndGlyphs" `+
			`style="font-family:Liberation Sans,Arial,Helvetica,sans-serif;%s">%s</text>`,
			style(vg.Length(size), ink).Width(html.UnescapeString(content)), sizeAndColour, content)
	})
}

// wrap escapes a label and breaks it into lines no wider than room. It drops nothing but spaces,
// so labels that differ stay different.
func wrap(s text.Style, label string, room vg.Length) string {
	var lines []string
	for rest := []rune(strings.Join(strings.Fields(escape.Line(label)), " ")); len(rest) > 0; {
		end := lineEnd(s, rest, room)
		lines = append(lines, strings.TrimSpace(string(rest[:end])))
		rest = []rune(strings.TrimSpace(string(rest[end:])))
	}
	return strings.Join(lines, "\n")
}

// lineEnd returns how many characters go on the first line, at least one. It ends the line
// after a space or a slash if it can.
func lineEnd(s text.Style, label []rune, room vg.Length) int {
	if s.Width(string(label)) <= room {
		return len(label)
	}
	// Halving needs widths that only grow, and kerning takes back less than a character adds.
	fits := max(sort.Search(len(label), func(i int) bool { return s.Width(string(label[:i+1])) > room }), 1)
	for end := fits; end > 0 && end < len(label); end-- {
		if label[end] == ' ' || label[end-1] == '/' {
			return end
		}
	}
	return fits
}

// extraHeight is what a wrapped text needs beyond one line.
func extraHeight(s text.Style, wrapped string) vg.Length {
	return s.FontExtents().Height * vg.Length(strings.Count(wrapped, "\n"))
}

// centred writes text with its middle at a point.
func centred(c draw.Canvas, s text.Style, at vg.Point, label string) {
	s.XAlign = draw.XCenter
	level(c, s, at, label)
}

// level writes text with its middle at a point's height.
func level(c draw.Canvas, s text.Style, at vg.Point, label string) {
	s.YAlign = draw.YCenter
	if s.Rotation == 0 {
		at.Y += s.Font.Size / 8 // the library sets text lower than the box that it measures
	}
	c.FillText(s, at, label)
}
